#!/usr/bin/env python3
"""Time `unstuck verify --no-model`: many slow servers at once, and ten times the text.

usage: scripts/bench_verify.py [BINARY]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SERVERS = 40
DELAY = 0.2
RUNS = 5


class Slow(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        time.sleep(DELAY)
        body = b"<p>Lead was found in 27% of samples."
        self.send_response(404 if self.path == "/robots.txt" else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def median_seconds(binary: Path, folder: Path, claims: list[str]) -> float:
    (folder / "doc.md").write_text("\n\n".join(claims))
    env = {"PATH": os.environ["PATH"], "UNSTUCK_WEB_ALLOW": "127.0.0.1"}
    command = [str(binary), "verify", "doc.md", "--no-model", "--json"]
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        ran = subprocess.run(
            command, cwd=folder, env=env, capture_output=True, check=True
        )
        times.append(time.perf_counter() - start)
        statuses = [claim["status"] for claim in json.loads(ran.stdout)["claims"]]
        if statuses != ["located"] * len(claims):
            sys.exit("not every claim was located, so the time means nothing")
    return statistics.median(times)


def far_servers(binary: Path, folder: Path) -> float:
    claims = []
    for _ in range(SERVERS):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Slow)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        link = f"http://127.0.0.1:{server.server_port}/page"
        claims.append(f"Lead was found in 27% of samples ([source]({link})).")
    return median_seconds(binary, folder, claims)


def text(binary: Path, folder: Path, files: int, sentences: int, cited: int) -> float:
    rng = random.Random(1)
    words = ["".join(rng.choices("bdeiklmnorstu", k=7)) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    claims = []
    for number in range(files):
        lines = [
            f"The {' '.join(rng.choices(words, weights, k=12))} was {rng.randrange(3000, 900000):,} in all"
            for _ in range(sentences)
        ]
        (folder / f"{number}.txt").write_text(".\n\n".join(lines))
        claims += [f"{line} ([s]({number}.txt))." for line in rng.sample(lines, cited)]
    return median_seconds(binary, folder, claims)


def main() -> None:
    binary = Path(sys.argv[1] if sys.argv[1:] else "target/release/unstuck").resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        far = far_servers(binary, folder)
        print(f"{SERVERS} servers, each {DELAY} s away: {far:.2f} s")
        base = text(binary, folder, files=10, sentences=500, cited=10)
        print(f"100 claims on 10 sources of 60 KB: {base:.2f} s")
        for label, files, sentences, cited in [
            ("sources ten times as long", 10, 5000, 10),
            ("ten times the claims and sources", 100, 500, 10),
            ("ten times the claims, on sources ten times as long", 10, 5000, 100),
        ]:
            ratio = text(binary, folder, files, sentences, cited) / base
            print(f"{label}: {ratio:.1f} times as long")


if __name__ == "__main__":
    main()
