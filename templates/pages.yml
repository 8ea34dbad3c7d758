name: pages

on:
  # A wake's own pushes start no workflow, so this has a schedule of its own.
  schedule:
    - cron: "53 5 * * *"
  workflow_dispatch:

concurrency:
  group: pages
  cancel-in-progress: false

permissions: {}

jobs:
  build:
    name: Build the site
    runs-on: ${{ vars.UNSTUCK_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 30
    permissions:
      contents: read
    env:
      # The git URL that unstuck is built from, and a commit of it. The build is cached until either changes.
      UNSTUCK_SOURCE: ${{ vars.UNSTUCK_SOURCE || '' }}
      UNSTUCK_REV: ${{ vars.UNSTUCK_REV || '' }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
          fetch-depth: 0

      - id: restore
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ~/.unstuck
          key: unstuck-${{ runner.os }}-${{ env.UNSTUCK_SOURCE }}-${{ env.UNSTUCK_REV }}-${{ hashFiles('Cargo.lock', 'src/**', 'prompts/**', 'templates/**') }}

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

      - name: Write the pages
        run: ~/.unstuck/bin/unstuck site --out "$RUNNER_TEMP/site"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # git gets the token from the environment, so that it is never on disk.
          GIT_CONFIG_COUNT: "1"
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'

      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/site

  deploy:
    name: Publish it
    needs: build
    runs-on: ${{ vars.UNSTUCK_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 15
    permissions:
      pages: write # to publish
      id-token: write # to show Pages which run the files are from
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
