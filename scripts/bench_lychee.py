#!/usr/bin/env python3
"""Time `unstuck verify` beside the link checker lychee, on 500 loopback pages of 40 KB that are 50 ms away.

usage: scripts/bench_lychee.py BINARY LYCHEE

Both make two requests at once to a host, and 64 in all. lychee is on conda-forge.
"""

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

PAGES = 500
FILES = 25
DELAY = 0.05
RUNS = 5


def make_page(number: int, words: list[str]) -> bytes:
    chance = random.Random(number)
    page = f"<title>Survey {number}</title><p>Lead was found in {number + 1000} samples.</p>"
    while len(page) < 40_000:
        sentences = (
            f"{' '.join(chance.choices(words, k=16)).capitalize()} {chance.randint(1, 999)}."
            for _ in range(5)
        )
        page += f"<p>{' '.join(sentences)}</p>"
    return page.encode()


def make_pages() -> dict[str, bytes]:
    """The words are those of the manual, as often as it uses them."""
    manual = "".join(
        path.read_text()
        for path in sorted(Path(__file__).parent.parent.glob("docs/*.md"))
    )
    words = [word for word in manual.lower().split() if word.isalpha()]
    return {f"/{number}": make_page(number, words) for number in range(PAGES)}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    pages = make_pages()

    def do_GET(self) -> None:
        time.sleep(DELAY)
        body = self.pages.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    def handle_error(self, request: object, client_address: object) -> None:
        """lychee hangs up without reading a page."""


def seconds(command: list[str], folder: str, hosts: list[str]) -> float:
    env = {
        "PATH": os.environ["PATH"],
        "HOME": folder,
        "UNSTUCK_WEB_ALLOW": ",".join(hosts),
    }
    start = time.monotonic()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.monotonic() - start


def compare(binary: str, lychee: str, count: int) -> None:
    # lychee tells hosts apart by their address, and not by their port.
    hosts = [f"127.0.0.{number + 1}" for number in range(count)]
    servers = [Server((host, 0), Handler) for host in hosts]
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(PAGES):
            link = f"http://{hosts[number % count]}:{servers[number % count].server_port}/{number}"
            with open(f"{folder}/{number * FILES // PAGES}.md", "a") as file:
                file.write(
                    f"Lead was found in {number + 1000} samples ([survey]({link})).\n\n"
                )
        ours = [binary, "verify", "--no-model", "."]
        theirs = [
            lychee,
            "--max-concurrency=64",
            "--host-concurrency=2",
            "--host-request-interval=0s",
            ".",
        ]
        runs = [
            [seconds(command, folder, hosts) for command in (ours, theirs)]
            for _ in range(RUNS)
        ]
    own, other = (statistics.median(times) for times in zip(*runs, strict=True))
    print(
        f"{count} hosts: {own:.2f} s against {other:.2f} s, which is {own / other:.2f} times as long",
        flush=True,
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for count in [4, 32]:
        compare(str(Path(sys.argv[1]).resolve()), sys.argv[2], count)
