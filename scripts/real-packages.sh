#!/usr/bin/env bash
# Runs `solve`, with scripted workers, on one real package from each of crates.io, PyPI and npm.
# It also runs the suites of ordinary projects in the sandbox.
set -euo pipefail
cd "$(dirname "$0")/.."

fixtures=$PWD/tests/fixtures/projects
PACKAGES=$(mktemp -d)
export PACKAGES
trap 'rm -rf "$PACKAGES"' EXIT
(
  cd "$PACKAGES"
  cargo new --quiet --vcs none fetcher
  (cd fetcher && cargo add --quiet semver@=1.0.26 && cargo vendor --quiet >/dev/null)
  mv fetcher/vendor/semver semver
  (cd semver && cargo fetch --quiet)

  python3 -m venv tools
  tools/bin/pip download --quiet --no-deps --no-binary inflection inflection==0.5.1
  tar xf inflection-0.5.1.tar.gz && mv inflection-0.5.1 inflection
  python3 -m venv inflection/.venv
  inflection/.venv/bin/pip install --quiet pytest ruff --editable ./inflection

  npm pack --silent minimist@1.2.8 >/dev/null
  tar xf minimist-1.2.8.tgz && mv package minimist
  # Its `posttest` asks the registry for advisories, and the sandbox has no network.
  (cd minimist && npm pkg delete scripts.posttest && npm install --silent --ignore-scripts)

  # These only have to pass in the sandbox. humanize takes its version from git, and writes it to an ignored file.
  tools/bin/pip download --quiet --no-deps --no-binary humanize humanize==4.12.1
  tar xf humanize-4.12.1.tar.gz && mv humanize-4.12.1 humanize
  (
    cd humanize
    rm PKG-INFO src/humanize/_version.py
    git init --quiet && git add . && git -c user.name=a -c user.email=a@localhost commit --quiet -m Release && git tag 4.12.1
    cp -a . ../humanize-by-setup
    echo "sandbox.setup = 'pip install pytest pytest-cov freezegun --editable .'" >../humanize-by-setup/unstuck.toml
    python3 -m venv .venv && .venv/bin/pip install --quiet pytest pytest-cov freezegun --editable .
  )
  cp -a "$fixtures"/* .
  (cd express && npm install --silent)
  (cd vitest && npm install --silent)
)
cargo test --test it packages -- --ignored --nocapture --test-threads 1
