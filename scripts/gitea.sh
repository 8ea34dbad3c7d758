#!/usr/bin/env bash
# Runs the shipped workflow's steps, and eight racing runners, against a real Gitea on loopback.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v gitea >/dev/null; then
  conda=$(command -v micromamba || command -v conda) || { echo "install gitea, micromamba or conda" >&2; exit 2; }
  [ -d target/gitea ] ||
    "$conda" create --quiet --yes --prefix "$PWD/target/gitea" --override-channels --channel conda-forge gitea
  export PATH="$PATH:$PWD/target/gitea/bin"
fi
cargo test --test it gitea -- --ignored
