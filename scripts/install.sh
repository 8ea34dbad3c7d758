#!/usr/bin/env bash
# Installs this machine's binary from a release as ROOT/bin/unstuck. If the release has none, builds this source.
#
# usage: scripts/install.sh URL-OF-THE-RELEASE'S-FILES ROOT
set -euo pipefail
name=unstuck-$(uname -s)-$(uname -m).tar.gz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fetch() { curl --silent --show-error --location --retry 3 --output "$work/$2" --write-out '%{http_code}' "$1/$2"; }

case $(fetch "$1" "$name") in
  200) ;;
  404)
    echo "$1 has no $name, so it is built from source." >&2
    cargo install --locked --root "$2" --path "$(dirname "$0")/.."
    exit
    ;;
  *) echo "error: cannot download $1/$name; try again" >&2 && exit 3 ;;
esac
if [ "$(fetch "$1" "$name.sha256")" != 200 ] || ! (cd "$work" && shasum -a 256 --check --status "$name.sha256"); then
  echo "error: $name does not match a published checksum, so nothing was installed; try again" >&2
  exit 3
fi
mkdir -p "$2/bin"
tar -xzf "$work/$name" -C "$2/bin" unstuck
