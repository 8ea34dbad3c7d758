#!/usr/bin/env python3
"""Time `unstuck verify --no-model`: many slow servers at once, ten times the text, and large tables.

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


def verify(binary: Path, folder: Path, claims: list[str]) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of one run."""
    (folder / "doc.md").write_text("\n\n".join(claims))
    env = {"PATH": os.environ["PATH"], "UNSTUCK_WEB_ALLOW": "127.0.0.1"}
    command = [str(binary), "verify", "doc.md", "--no-model", "--json"]
    with (folder / "receipt.json").open("w") as receipt:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=env, stdout=receipt)
        _, _, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    checked = json.loads((folder / "receipt.json").read_text())["claims"]
    if [claim["status"] for claim in checked] != ["located"] * len(claims):
        sys.exit("not every claim was located, so the measurement means nothing")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def median_seconds(binary: Path, folder: Path, claims: list[str]) -> float:
    return statistics.median(verify(binary, folder, claims)[0] for _ in range(RUNS))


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


def quotations(binary: Path, folder: Path, sentences: int, quoted: int) -> float:
    rng = random.Random(2)
    words = ["".join(rng.choices("bdeiklmnorstu", k=7)) for _ in range(5000)]
    lines = [" ".join(rng.choices(words, k=12)) for _ in range(sentences)]
    (folder / "speech.txt").write_text(".\n\n".join(lines))
    claims = [
        f'She said "{line}" ([s](speech.txt)).' for line in rng.sample(lines, quoted)
    ]
    return median_seconds(binary, folder, claims)


def wide_table(binary: Path, folder: Path, rows: int) -> tuple[float, float]:
    """Return the megabytes of a CSV file with 60 long heads, and those used on it."""
    rng = random.Random(3)
    head = "Share of households that were connected to the mains in survey wave"
    path = folder / "wide.csv"
    with path.open("w") as file:
        print("Town", *(f"{head} {n}" for n in range(60)), sep=",", file=file)
        print("Ashby", *["4812"] * 60, sep=",", file=file)
        for row in range(rows):
            cells = (rng.randrange(1000) for _ in range(60))
            print(f"Town {row}", *cells, sep=",", file=file)
    claim = "In Ashby, 4,812 households were connected ([s](wide.csv))."
    return path.stat().st_size / 1e6, verify(binary, folder, [claim])[1]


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
        few = quotations(binary, folder, sentences=2000, quoted=100)
        many = quotations(binary, folder, sentences=20000, quoted=1000)
        print(f"ten times the quotations and source: {many / few:.1f} times as long")
        for rows in [5000, 78000]:
            size, used = wide_table(binary, folder, rows)
            print(f"a CSV file of {size:.1f} MB: {used:.0f} MB at the peak")


if __name__ == "__main__":
    main()
