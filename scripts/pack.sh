#!/usr/bin/env bash
# Packs a binary for a release, with its checksum, under the name that install.sh asks for.
#
# usage: scripts/pack.sh BINARY FOLDER
set -euo pipefail
name=unstuck-$(uname -s)-$(uname -m).tar.gz
root=$(cd "$(dirname "$0")/.." && pwd)

mkdir -p "$2"
tar -czf "$2/$name" -C "$(dirname "$1")" unstuck -C "$root" LICENSE
cd "$2"
shasum -a 256 "$name" >"$name.sha256"
