name: unstuck

on:
  schedule:
    # Not on the hour, when GitHub drops the most runs.
    - cron: "23 * * * *"
  workflow_dispatch:

concurrency:
  group: unstuck
  cancel-in-progress: false

permissions: {}

jobs:
  # Each job is billed as a minute at least, so this one also does the work unless there is more than one problem.
  plan:
    name: Plan and wake
    # GitHub's terms allow its hosted runners only for work on the repository's own software project.
    runs-on: ${{ vars.UNSTUCK_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 110
    permissions:
      contents: write # to push the wake's commit and its lease
      issues: write # for notices
    env:
      # The git URL that unstuck is built from, and a commit of it. The build is cached until either changes,
      # or the lab is upgraded.
      UNSTUCK_SOURCE: ${{ vars.UNSTUCK_SOURCE || '' }}
      UNSTUCK_REV: ${{ vars.UNSTUCK_REV || '' }}
    outputs:
      binary: ${{ steps.restore.outputs.cache-primary-key }}
      matrix: ${{ steps.next.outputs.matrix }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false

      - id: restore
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ~/.unstuck
          key: unstuck-${{ runner.os }}-${{ env.UNSTUCK_SOURCE }}-${{ env.UNSTUCK_REV }}-${{ hashFiles('.unstuck/defaults.json', 'Cargo.lock', 'src/**', 'prompts/**', 'templates/**') }}

      - name: Build unstuck
        if: steps.restore.outputs.cache-hit != 'true'
        env:
          # Only a private source needs this: a token that may read it.
          SOURCE_TOKEN: ${{ secrets.UNSTUCK_SOURCE_TOKEN }}
        run: |
          if [ -n "$SOURCE_TOKEN" ]; then
            export CARGO_NET_GIT_FETCH_WITH_CLI=true GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="credential.$UNSTUCK_SOURCE.helper"
            export GIT_CONFIG_VALUE_0="!f() { echo username=x-access-token; echo password=\$SOURCE_TOKEN; }; f"
          fi
          if [ -n "$UNSTUCK_SOURCE" ]; then
            cargo install --locked --root ~/.unstuck --force --git "$UNSTUCK_SOURCE" ${UNSTUCK_REV:+--rev "$UNSTUCK_REV"} unstuck || {
              echo "::error::Cannot build UNSTUCK_SOURCE. If it is private, add the secret UNSTUCK_SOURCE_TOKEN, with a token that may read it."
              exit 2
            }
          elif grep -qsx 'name = "unstuck"' Cargo.toml; then
            cargo install --locked --root ~/.unstuck --force --path .
          else
            echo "::error::Set the repository variable UNSTUCK_SOURCE to the git URL of unstuck's source."
            exit 2
          fi

      - if: steps.restore.outputs.cache-hit != 'true'
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ~/.unstuck
          key: ${{ steps.restore.outputs.cache-primary-key }}

      - id: sandbox
        name: Allow the sandbox its namespaces
        # Ubuntu refuses them by default. A runner of your own is left as it is.
        run: &allow-namespaces |
          if [ "$RUNNER_ENVIRONMENT" = github-hosted ]; then
            sudo -n sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0 || true
          fi
          if grep -qsiE '^[^#]*\bsetup *=' unstuck.toml; then echo setup=true >>"$GITHUB_OUTPUT"; fi

      - id: setup
        name: Restore what `setup` installed
        if: steps.sandbox.outputs.setup != ''
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with: &setup-cache
          path: ~/.cache/unstuck/setup
          key: setup-${{ runner.os }}-${{ hashFiles('unstuck.toml', '**/*requirements*.txt', '**/pyproject.toml', '**/package*.json', '**/Cargo.toml', '**/go.sum', '**/*.lock', '**/setup*.sh') }}

      - name: Obey the replies on issues
        # Before the jobs are listed, since a reply may start work. The wake reports what is wrong with the lab.
        continue-on-error: true
        timeout-minutes: 15
        env: &wake-env
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          BRAVE_API_KEY: ${{ secrets.BRAVE_API_KEY }}
          TAVILY_API_KEY: ${{ secrets.TAVILY_API_KEY }}
          OPENALEX_API_KEY: ${{ secrets.OPENALEX_API_KEY }}
          UNSTUCK_WEBHOOK_URL: ${{ secrets.UNSTUCK_WEBHOOK_URL }}
          UNSTUCK_HEARTBEAT_URL: ${{ secrets.UNSTUCK_HEARTBEAT_URL }}
          UNSTUCK_MODEL: ${{ vars.UNSTUCK_MODEL }}
          GITHUB_TOKEN: ${{ github.token }}
          GIT_CONFIG_COUNT: "1"
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
        run: exec ~/.unstuck/bin/unstuck run --replies-only

      - id: next
        name: List the jobs
        env:
          UNSTUCK_MODEL: ${{ vars.UNSTUCK_MODEL }}
          GITHUB_TOKEN: ${{ github.token }}
          # git gets the token from the environment, so that it is never on disk.
          GIT_CONFIG_COUNT: "1"
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
        # With nothing to do, or a broken config, it still wakes: for the notices and the heartbeat.
        run: |
          matrix=$(~/.unstuck/bin/unstuck next --matrix) || true
          if [[ $matrix == *'"phase"'*'"phase"'* ]]; then
            echo "matrix=$matrix"
          elif [[ $matrix =~ \"key\":\ *\"([0-9a-f]+) ]]; then
            echo "key=${BASH_REMATCH[1]}"
          else
            echo "key=idle"
          fi >>"$GITHUB_OUTPUT"

      - id: journal
        name: Restore the journal
        if: steps.next.outputs.key != ''
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: .git/unstuck/journal
          key: journal-${{ steps.next.outputs.key }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: journal-${{ steps.next.outputs.key }}-

      - name: Wake
        if: steps.next.outputs.key != ''
        # Less than the job's, so that the journal is still saved.
        timeout-minutes: 58
        env: *wake-env
        # `exec`, so that the signal of a cancelled job reaches it.
        run: |
          mkdir -p .git/unstuck/journal
          exec ~/.unstuck/bin/unstuck run

      - name: Save what `setup` installed
        if: steps.next.outputs.key != '' && steps.sandbox.outputs.setup != '' && steps.setup.outputs.cache-hit != 'true'
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ~/.cache/unstuck/setup
          key: ${{ steps.setup.outputs.cache-primary-key }}

      - name: Save the journal
        if: always() && steps.next.outputs.key != ''
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: .git/unstuck/journal
          key: ${{ steps.journal.outputs.cache-primary-key }}

  wake:
    name: ${{ matrix.phase }} ${{ matrix.problem }}
    needs: plan
    if: needs.plan.outputs.matrix != ''
    runs-on: ${{ vars.UNSTUCK_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 65
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    permissions:
      contents: write # to push the wake's commit and its lease
      issues: write # for notices
    env:
      PROBLEM: ${{ matrix.problem }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false

      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ~/.unstuck
          key: ${{ needs.plan.outputs.binary }}
          fail-on-cache-miss: true

      - id: journal
        name: Restore the journal
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: .git/unstuck/journal
          key: journal-${{ matrix.key }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: journal-${{ matrix.key }}-

      - id: sandbox
        name: Allow the sandbox its namespaces
        run: *allow-namespaces

      - id: setup
        name: Restore what `setup` installed
        if: steps.sandbox.outputs.setup != ''
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with: *setup-cache

      - name: Wake
        # Less than the job's, so that the journal is still saved.
        timeout-minutes: 58
        env: *wake-env
        run: |
          mkdir -p .git/unstuck/journal
          exec ~/.unstuck/bin/unstuck run ${PROBLEM:+"--problem=$PROBLEM"}

      - name: Save what `setup` installed
        if: steps.sandbox.outputs.setup != '' && steps.setup.outputs.cache-hit != 'true'
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ~/.cache/unstuck/setup
          key: ${{ steps.setup.outputs.cache-primary-key }}

      - name: Save the journal
        if: always()
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: .git/unstuck/journal
          key: ${{ steps.journal.outputs.cache-primary-key }}
