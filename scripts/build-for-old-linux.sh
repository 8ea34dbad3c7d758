#!/usr/bin/env bash
# Builds target/release/unstuck in a container with an older C library, so that it runs wherever that or a newer
# one is. It needs Docker, and uses this machine's Rust.
set -euo pipefail
cd "$(dirname "$0")/.."
image=ubuntu:22.04
glibc=2.35

docker run --rm --volume "$PWD:/src" --volume "$(rustc --print sysroot):/rust:ro" --workdir /src \
  --env "OWNER=$(id -u):$(id -g)" "$image" bash -ec '
    apt-get update && apt-get install --yes --no-install-recommends build-essential ca-certificates cmake git
    git config --global --add safe.directory /src
    PATH=/rust/bin:$PATH cargo build --release --locked
    chown -R "$OWNER" target'

needed=$(objdump -T target/release/unstuck | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -1)
if [ "$(printf '%s\n' "$needed" "$glibc" | sort -V | tail -1)" != "$glibc" ]; then
  echo "error: the binary needs glibc $needed, and must run with $glibc" >&2
  exit 1
fi
