"""Total the unit times of two cold builds, by group and by package."""

import csv
from collections import defaultdict
from pathlib import Path

TIMINGS = Path("sources/build-timings.csv")
NAMED = ("unstuck", "octocrab", "libgit2-sys", "aws-lc-sys")


def read_build(build: str) -> dict[str, float]:
    """Return each package's seconds, summed over its versions and units."""
    seconds: dict[str, float] = defaultdict(float)
    with TIMINGS.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["build"] == build:
                seconds[row["package"]] += float(row["seconds"])
    return dict(seconds)


def total(build: dict[str, float], packages: set[str]) -> float:
    """Return the seconds that a build spent on these packages."""
    return sum(time for name, time in build.items() if name in packages)


def main() -> None:
    """Print the comparison, the package counts and the largest packages."""
    first, later = read_build("ce7a035"), read_build("current")
    groups = {name: {name} for name in NAMED}
    groups["Other shared packages"] = (first.keys() & later.keys()) - set(NAMED)
    groups["Removed packages"] = first.keys() - later.keys()
    groups["Added packages"] = later.keys() - first.keys()
    groups["All shared dependencies"] = (first.keys() & later.keys()) - {"unstuck"}
    groups["All units"] = first.keys() | later.keys()

    print("| Packages | First release (s) | Later build (s) | Change (s) |")
    print("|-|-|-|-|")
    for label, packages in groups.items():
        before, after = total(first, packages), total(later, packages)
        print(f"| {label} | {before:.1f} | {after:.1f} | {after - before:+.1f} |")

    print()
    for label, packages in groups.items():
        if label not in NAMED:
            print(f"{label}, count: {len(packages)}")
    for label, build in (("First release", first), ("Later build", later)):
        print()
        for name in sorted(build, key=build.__getitem__, reverse=True)[:8]:
            print(f"{label}, {name}: {build[name]:.1f} s")


if __name__ == "__main__":
    main()
