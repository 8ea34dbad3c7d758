name: Set up unstuck
description: Installs the release that this action was taken from as ~/.unstuck/bin/unstuck, or builds it if there is none.

inputs:
  version:
    description: The release's tag. Give it when the action is pinned by hash. By default it is the action's own ref.
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ inputs.version || github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/scripts/install.sh" "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$VERSION" ~/.unstuck'
