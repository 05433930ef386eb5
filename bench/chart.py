"""Draws the times that `run.py --json` kept as an SVG chart: chart.py TITLE=FILE... > speed.svg"""

import json
import math
import sys
from pathlib import Path

PANEL, LINE, LABELS, ORIGIN, PER_DOUBLING = 480, 20, 200, 250, 52


def panel(title: str, times: dict[str, list[float]]) -> list[str]:
    """A bar for each case, on a scale of doublings: how many times faster libmat is than the fastest peer."""
    shapes = [f'<text x="{ORIGIN}" y="20" text-anchor="middle" font-weight="bold">{title}</text>']
    for i, (case, (ours, *theirs)) in enumerate(times.items()):
        ratio, y = min(theirs) / ours, 36 + i * LINE
        length, colour = PER_DOUBLING * math.log2(ratio), "#2b6cb0" if ratio >= 1 else "#c05621"
        shapes += [
            f'<text x="{LABELS}" y="{y + 12}" text-anchor="end">{case}</text>',
            f'<rect x="{ORIGIN + min(length, 0):.1f}" y="{y}" width="{abs(length):.1f}" height="15" fill="{colour}"/>',
            f'<text x="{ORIGIN + max(length, 0) + 5:.1f}" y="{y + 12}">{ratio:.2f}x</text>',
        ]
    return [*shapes, f'<path d="M{ORIGIN} 30v{len(times) * LINE + 8}" stroke="#444"/>']


def main() -> None:
    runs = {
        title: json.loads(Path(file).read_text())["times"]
        for title, _, file in (a.rpartition("=") for a in sys.argv[1:])
    }
    width, height = PANEL * len(runs), 48 + LINE * max(map(len, runs.values()))
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" style="font: 12px sans-serif">')
    print(f'<rect width="{width}" height="{height}" fill="white"/>')
    for i, (title, times) in enumerate(runs.items()):
        print(f'<g transform="translate({i * PANEL})">', *panel(title, times), "</g>", sep="\n")
    print("</svg>")


if __name__ == "__main__":
    main()
