#!/usr/bin/env bash
# Builds the first release, kills it in mid-phase in each mode, and has this version carry on.
set -euo pipefail
cd "$(dirname "$0")/.."

old=target/first-release
mkdir -p "$old"
git archive ce7a035 | tar -x -C "$old"
cargo build --locked --no-default-features --manifest-path "$old/Cargo.toml"
UNSTUCK_FIRST_RELEASE=$PWD/$old/target/debug/unstuck cargo test --test it first_release:: -- --ignored
