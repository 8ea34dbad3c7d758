#!/usr/bin/env bash
# Measures how often a right fix wins `solve`, on the real bugs in tests/fixtures/bugs.
# UNSTUCK_TEST_BINARY names another build to measure. PACKAGES names a folder that keeps the downloads.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${PACKAGES:-}" ]; then
  PACKAGES=$(mktemp -d)
  trap 'rm -rf "$PACKAGES"' EXIT
fi
export PACKAGES

# Prints a key of a case, with the items of a list on one line.
value() {
  python3 -c 'import sys, tomllib
value = tomllib.load(open(sys.argv[1], "rb"))[sys.argv[2]]
print(value if isinstance(value, str) else " ".join(value))' "$@"
}

for case in tests/fixtures/bugs/*.toml; do
  folder=$PACKAGES/$(basename "$case" .toml)
  [ -d "$folder" ] && continue
  package=$(value "$case" package)
  read -ra requires <<<"$(value "$case" requires)"
  python3 -m venv "$folder/.venv"
  "$folder/.venv/bin/pip" download --quiet --no-deps --no-binary "$package" --dest "$folder" "$package==$(value "$case" version)"
  tar --extract --strip-components 1 --directory "$folder" --file "$folder"/*.tar.gz
  rm "$folder"/*.tar.gz
  "$folder/.venv/bin/pip" install --quiet pytest "${requires[@]}" --editable "$folder"
done
cargo test --test it solve_benchmark -- --ignored --nocapture
