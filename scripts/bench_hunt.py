#!/usr/bin/env python3
"""Run a hunt beside OpenEvolve on three small problems. It measures the search, and not a model.

usage: scripts/bench_hunt.py BINARY [search|overhead] [FIRST_SEED]

For `search`, run it with a Python that has the package `openevolve`. Both tools get the same stand-in for a model,
which changes some numbers of the parent at random, and the same number of evaluations. Ours include every repeat.
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

EVALUATIONS = 100
SEEDS = 10

# Each program is a list of numbers from 0 to 1, and each score is to be made high.
PROBLEMS = {
    "Six circles in a square": (
        12,
        """
centres = list(zip(x[::2], x[1::2]))
def room(a):
    nearest = min(math.dist(a, b) for b in centres if b is not a)
    return min(nearest / 2, *a, 1 - a[0], 1 - a[1])
score = sum(map(room, centres))
""",
    ),
    "A tour of twelve towns": (
        12,
        """
towns = [(math.sin(n * n), math.cos(3 * n)) for n in range(12)]
tour = [town for _, town in sorted(zip(x, towns))]
score = 100 / sum(map(math.dist, tour, tour[1:] + tour[:1]))
""",
    ),
    "Rastrigin in five dimensions": (
        5,
        """
score = 200 - sum(10 + z * z - 10 * math.cos(2 * math.pi * z) for z in ((v - 0.4) * 8 for v in x))
""",
    ),
}

SCORER = """import math, time
def score_of(path):
    x = eval(open(path).read().split("=")[1])
    time.sleep({seconds})
{body}
    return score
def evaluate(path):
    return {{"combined_score": score_of(path)}}
if __name__ == "__main__":
    print("score", score_of("program.py"))
"""

OPENEVOLVE = """import sys
from openevolve import run_evolution
from openevolve.config import Config, LLMModelConfig
url, seed, iterations = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
config = Config(random_seed=seed, diff_based_evolution=False, log_level="ERROR")
config.llm.models = [LLMModelConfig(name="stand-in", api_base=url, api_key="none", timeout=30, retries=1, retry_delay=1)]
config.evaluator.cascade_evaluation = False
print(run_evolution("program.py", "sources/score.py", config, iterations).best_score)
"""


class StandIn(ThreadingHTTPServer):
    """A model that knows nothing. It moves one to three numbers, by a small or a large step."""

    def __init__(self, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.random = random.Random(seed)
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def mutate(self, prompt: str) -> str:
        """The parent is the first program in `prompt`."""
        numbers = json.loads(re.findall(r"NUMBERS = (\[.*\])", prompt)[0])
        with self.lock:
            step = self.random.choice([0.03, 0.1, 0.3])
            for at in self.random.sample(
                range(len(numbers)), self.random.randint(1, 3)
            ):
                numbers[at] = round(
                    min(1, max(0, self.random.gauss(numbers[at], step))), 4
                )
        return f"NUMBERS = {numbers}\n"

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        prompt = "\n".join(
            str(message.get("content")).replace("\\n", "\n")
            for message in request["messages"]
        )
        if "# Current Program" in prompt:
            return {
                "content": f"```python\n{self.mutate(prompt.split('# Current Program')[-1])}```"
            }
        if gamed := re.search(r"The program (P\d+) has the best score", prompt):
            report = {
                "record": 0,
                "quote": "score",
                "reason": "It is a list of numbers.",
                "pass": True,
            }
            return call("submit", {"reports": {gamed[1]: report}})
        if "# Your task\n\nYour lens" not in prompt:
            words = {
                "assumption": "None.",
                "lenses": list("abcd"),
                "reformulation": "None.",
                "question": "Go on?",
            }
            return {"content": json.dumps(words)}
        if request["messages"][-1]["role"] == "tool":
            return {"content": "I moved some numbers."}
        return call(
            "write",
            {
                "path": "program.py",
                "content": self.mutate(prompt.split("# The program\n")[-1]),
            },
        )


def call(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {
        "content": None,
        "tool_calls": [
            {"index": 0, "id": "call", "type": "function", "function": function}
        ],
    }


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", **self.server.answer(request)}
        choice = {
            "index": 0,
            "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
        }
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        if request.get("stream"):
            chunk = json.dumps(
                {"choices": [{**choice, "delta": message}], "usage": usage}
            )
            kind, body = "text/event-stream", f"data: {chunk}\n\ndata: [DONE]\n\n"
        else:
            kind, body = (
                "application/json",
                json.dumps(
                    {"choices": [{**choice, "message": message}], "usage": usage}
                ),
            )
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def prepare(folder: Path, problem: str, seed: int, seconds: float) -> None:
    size, body = PROBLEMS[problem]
    start = random.Random(f"start {seed}")
    (folder / "sources").mkdir()
    (folder / "program.py").write_text(
        f"NUMBERS = {[round(start.random(), 4) for _ in range(size)]}\n"
    )
    indented = "\n".join(f"    {line}" for line in body.strip().splitlines())
    (folder / "sources/score.py").write_text(
        SCORER.format(seconds=seconds, body=indented)
    )


def run(command: list[str], folder: Path, model: StandIn) -> str:
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "UNSTUCK_WEB_ALLOW": "127.0.0.1",
    }
    env |= {
        "UNSTUCK_MODEL": "openai/stand-in",
        "OPENAI_API_KEY": "none",
        "OPENAI_BASE_URL": model.url,
    }
    ran = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    if ran.returncode != 0:
        sys.exit(f"{command} failed:\n{ran.stderr[-2000:]}")
    return ran.stdout


def hunt(binary: str, folder: Path, seed: int, evaluations: int) -> tuple[float, float]:
    """The best score within so many evaluations, and the time of the rounds over that of their evaluations."""
    model, lab = StandIn(seed), folder / "lab"
    start = [
        "--start",
        "program.py",
        "--source",
        "sources/score.py",
        "--check",
        "python3 -S sources/score.py",
    ]
    run(
        [binary, "hunt", "Raise the score", "--slug", "h", "--lab", "lab", *start],
        folder,
        model,
    )
    began, state, best = time.monotonic(), {"evaluations": 0, "seconds": 0.0}, 0.0
    while state["evaluations"] < evaluations:
        run([binary, "hunt", "round", "h"], lab, model)
        found = json.loads((lab / "problems/h/hunt.json").read_text())["programs"]
        # A round that goes over the limit does not count.
        if found["evaluations"] <= evaluations:
            best = found["leader"][1]
        state = found
    ratio = (time.monotonic() - began) / state["seconds"]
    model.shutdown()
    return best, ratio


def openevolve(folder: Path, seed: int) -> float:
    model = StandIn(seed)
    # The start is its first evaluation.
    printed = run(
        [sys.executable, "-c", OPENEVOLVE, model.url, str(seed), str(EVALUATIONS - 1)],
        folder,
        model,
    )
    model.shutdown()
    return float(printed.split()[-1])


def search(binary: str, first_seed: int) -> None:
    for problem in PROBLEMS:
        ours, theirs = [], []
        for seed in range(first_seed, first_seed + SEEDS):
            with tempfile.TemporaryDirectory() as name:
                prepare(Path(name), problem, seed, 0)
                ours.append(hunt(binary, Path(name), seed, EVALUATIONS)[0])
                theirs.append(openevolve(Path(name), seed))
        wins = sum(a > b for a, b in zip(ours, theirs, strict=True))
        medians = (
            f"{statistics.median(ours):.3f} against {statistics.median(theirs):.3f}"
        )
        print(f"{problem}: {medians}, ahead with {wins} of {SEEDS} seeds", flush=True)


def overhead(binary: str) -> None:
    for seconds in [0.1, 0.5, 2.0]:
        with tempfile.TemporaryDirectory() as name:
            prepare(Path(name), next(iter(PROBLEMS)), 0, seconds)
            ratio = hunt(binary, Path(name), 0, 30)[1]
        print(
            f"With evaluations of {seconds} s, the engine and the stand-in add {ratio - 1:.0%}",
            flush=True,
        )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    binary, part = str(Path(sys.argv[1]).resolve()), sys.argv[2:3]
    if part != ["overhead"]:
        search(binary, int(sys.argv[3]) if sys.argv[3:] else 0)
    if part != ["search"]:
        overhead(binary)


if __name__ == "__main__":
    main()
