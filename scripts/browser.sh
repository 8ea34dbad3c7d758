#!/usr/bin/env bash
# Opens a site with all three modes and hostile text in Chromium. A folder as argument gets screenshots.
set -euo pipefail
shots=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."

command -v chromium >/dev/null || { echo "install chromium" >&2; exit 2; }
python3 -m venv target/browser
target/browser/bin/pip install --quiet "$(grep ^playwright .ci/requirements.txt)"
rm -rf target/browser/site
SITE=$PWD/target/browser/site cargo test --test it for_the_browser -- --ignored
target/browser/bin/python scripts/browser.py target/browser/site ${shots:+"$shots"}
