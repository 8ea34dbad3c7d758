#!/usr/bin/env bash
# Installs the last commit from a package and from git, removes its source, and runs the README's job with each binary.
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target/installed}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git clone --quiet . "$work/source"
cp -R problems/town-water-losses "$work/"
cd "$work"
rm -rf "$CARGO_TARGET_DIR/package"
cargo package --quiet --locked --no-verify --manifest-path source/Cargo.toml
tar -xzf "$CARGO_TARGET_DIR"/package/unstuck-*.crate
# In a shared target folder, cargo would take one source's binary to be up to date for the other.
build() {
  cargo clean --quiet --release --package unstuck --manifest-path source/Cargo.toml
  cargo install --locked "$@" 2>&1 | tee build.log | tail -n 4
  grep --quiet "Compiling unstuck" build.log
}
build --root from-package --path unstuck-*/
build --root from-git --git "file://$work/source"
rm -rf source unstuck-*/

for origin in package git; do
  env -i PATH="$PATH" HOME="$HOME" SSL_CERT_FILE="${SSL_CERT_FILE:-}" UNSTUCK_WEB_ALLOW=127.0.0.1 \
    "from-$origin/bin/unstuck" research town-water-losses --lab "lab-$origin"
  test -s "lab-$origin/problems/town-water-losses/report.md"
done
echo "Both binaries published the example."
