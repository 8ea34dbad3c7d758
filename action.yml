name: Set up unstuck
description: Installs the release that this action was taken from as ~/.unstuck/bin/unstuck, or builds it if there is none. It can also check Markdown files against their sources.

inputs:
  version:
    description: The release's tag. Give it when the action is pinned by hash. By default it is the action's own ref.
    default: ""
  verify:
    description: Markdown files and folders to check, separated by spaces or lines. No model is called.
    default: ""
  strict:
    description: Whether a doubt fails the check too.
    default: "false"

runs:
  using: composite
  steps:
    - shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ inputs.version || github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/scripts/install.sh" "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$VERSION" ~/.unstuck'

    - if: inputs.verify != ''
      shell: bash
      env:
        PATHS: ${{ inputs.verify }}
        STRICT: ${{ inputs.strict == 'true' && '--strict' || '' }}
      run: |
        read -rd '' -a paths <<<"$PATHS" || true
        ~/.unstuck/bin/unstuck verify --no-model ${STRICT:+"$STRICT"} -- "${paths[@]}"
