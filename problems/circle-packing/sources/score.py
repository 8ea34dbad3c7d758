"""Runs packing.py, checks its circles in exact arithmetic, and prints the sum of their radii last."""

import subprocess
import sys
from fractions import Fraction
from itertools import combinations

CIRCLES = 26
SECONDS = 40

Circle = tuple[Fraction, Fraction, Fraction]


def run_program() -> str:
    # In a process of its own, the program cannot patch this script. A critic looks for other ways to forge a score.
    try:
        ran = subprocess.run(
            [sys.executable, "packing.py"],
            capture_output=True,
            text=True,
            timeout=SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        sys.exit(f"packing.py took longer than {SECONDS} seconds.")
    if ran.returncode != 0:
        sys.exit(f"{ran.stderr[-2000:]}\npacking.py failed.")
    return ran.stdout


def read_circle(line: str) -> Circle:
    try:
        x, y, radius = (Fraction(float(word)) for word in line.split())
    except (ValueError, OverflowError):
        sys.exit(f"The line {line[:80]!r} is not three finite numbers.")
    return x, y, radius


def faults_of(circles: list[Circle]) -> list[str]:
    faults = (
        []
        if len(circles) == CIRCLES
        else [f"There are {len(circles)} circles, and not {CIRCLES}."]
    )
    for number, (x, y, radius) in enumerate(circles):
        if radius <= 0 or radius > min(x, y, 1 - x, 1 - y):
            faults.append(f"Circle {number} has no size, or crosses the edge.")
    for (first, a), (second, b) in combinations(enumerate(circles[:CIRCLES]), 2):
        if (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 < (a[2] + b[2]) ** 2:
            faults.append(f"Circles {first} and {second} overlap.")
    return faults


def main() -> None:
    circles = [read_circle(line) for line in run_program().splitlines() if line.strip()]
    if faults := faults_of(circles):
        sys.exit("\n".join([*faults[:10], "The packing is not valid."]))
    print(
        "Radii:",
        " ".join(
            f"{float(radius):.4f}" for radius in sorted(circle[2] for circle in circles)
        ),
    )
    print(f"Sum of radii: {float(sum(circle[2] for circle in circles)):.9f}")


if __name__ == "__main__":
    main()
