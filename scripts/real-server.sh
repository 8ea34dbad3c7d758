#!/usr/bin/env bash
# Runs a phase against llama.cpp's server on loopback, in each of the three request formats.
#
# usage: scripts/real-server.sh [MODEL.gguf]
#
# Without a file it downloads SmolLM2-1.7B (3.4 GB) and converts it. Without llama-server on the PATH it installs
# one with micromamba. Both go under target/real-server.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/target/real-server
port=${PORT:-18181}
gguf=${1:-$work/model.gguf}
mkdir -p "$work"

if ! command -v llama-server >/dev/null; then
  [ -d "$work/llama" ] || micromamba create --quiet --yes --prefix "$work/llama" --channel conda-forge llama.cpp
  PATH=$PATH:$work/llama/bin
fi
if [ ! -f "$gguf" ]; then
  python3 -m venv "$work/python"
  "$work/python/bin/pip" install --quiet gguf numpy huggingface_hub
  folder=$("$work/python/bin/hf" download --quiet HuggingFaceTB/SmolLM2-1.7B-Instruct --include '*.json' --include '*.safetensors')
  "$work/python/bin/python" scripts/to_gguf.py "$folder" "$gguf"
fi
cargo build --release --quiet

llama-server --model "$gguf" --host 127.0.0.1 --port "$port" --ctx-size 8192 --parallel 1 --jinja --device none \
  --chat-template-file scripts/chatml-tools.jinja --temp 0 --repeat-penalty 1.1 >"$work/server.log" 2>&1 &
server=$!
labs=$(mktemp -d)
trap 'kill "$server"; rm -rf "$labs"' EXIT
curl --silent --fail --retry 120 --retry-delay 1 --retry-all-errors --output /dev/null "http://127.0.0.1:$port/health"

unstuck() {
  env -i PATH="$PATH" HOME="$labs" UNSTUCK_WEB_ALLOW=127.0.0.1 UNSTUCK_MODEL="${UNSTUCK_MODEL:-}" \
    OPENAI_BASE_URL="http://127.0.0.1:$port/v1" ANTHROPIC_BASE_URL="http://127.0.0.1:$port" target/release/unstuck "$@"
}

# usage: plan PROVIDER FORMAT
plan() {
  local lab=$labs/$2
  unstuck init "$lab" >/dev/null
  unstuck -C "$lab" add "$PWD/problems/town-water-losses" >/dev/null
  printf 'providers.%s.format = "%s"\nprices."%s/served" = { input = 0, output = 0 }\n' "$1" "$2" "$1" >"$lab/unstuck.toml"
  printf 'limits.turns = 2\nlimits.output_tokens = 700\n' >>"$lab/unstuck.toml"
  printf -- '---\ntools: search\n---\nYou plan desk research, in very few words.\n' >"$lab/agents/planner.md"
  git -C "$lab" -c user.name=check -c user.email=check@localhost commit --quiet --all --message "Use $2"
  UNSTUCK_MODEL=$1/served unstuck -C "$lab" run
  git -C "$lab" log -1 --format=%B
  test -s "$lab/problems/town-water-losses/spec.md"
}

plan openai chat
plan anthropic messages
plan openai responses
echo "All three formats ran a phase."
