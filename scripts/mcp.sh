#!/usr/bin/env bash
# Tries `unstuck mcp` with the official Python client.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -m venv target/mcp-client
target/mcp-client/bin/pip install --quiet "$(grep '^mcp==' .ci/requirements.txt)"
cargo build --locked
target/mcp-client/bin/python scripts/mcp_client.py target/debug/unstuck
