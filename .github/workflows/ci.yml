name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

jobs:
  check:
    name: Check
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      # Ubuntu refuses them by default, and the tests of the private machine would be passed over.
      - name: Allow the sandbox its namespaces
        run: sudo sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
