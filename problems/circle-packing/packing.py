"""Prints 26 circles in the unit square, as `x y radius`."""

Circle = tuple[float, float, float]


def pack() -> list[Circle]:
    """A grid of five by five, and one small circle in a gap."""
    grid = [
        (0.1 + 0.2 * column, 0.1 + 0.2 * row, 0.099)
        for row in range(5)
        for column in range(5)
    ]
    return [*grid, (0.2, 0.2, 0.04)]


if __name__ == "__main__":
    for circle in pack():
        print(*circle)
