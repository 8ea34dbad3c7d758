name: release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  GH_REPO: ${{ github.repository }}

jobs:
  draft:
    name: Draft
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write # to make the release
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes

  build:
    name: Build on ${{ matrix.runner }}
    needs: draft
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    permissions:
      contents: write # to add the files
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - name: Build and pack
        run: |
          if [ "$RUNNER_OS" = Linux ]; then scripts/build-for-old-linux.sh; else cargo build --release --locked; fi
          [ "$(target/release/unstuck --version)" = "unstuck ${GITHUB_REF_NAME#v}" ] ||
            { echo "::error::The tag is not the version in Cargo.toml."; exit 2; }
          scripts/pack.sh target/release/unstuck target/packed
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release upload --clobber "$GITHUB_REF_NAME" target/packed/*

  publish:
    name: Publish
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write # to publish the release
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release edit "$GITHUB_REF_NAME" --draft=false
