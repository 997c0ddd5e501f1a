"""Draws each layer's ratio to oneDNN from the benchmark's JSON.

dwconv_bench --benchmark_out=results.json
python bench/chart.py results.json docs/layers.svg
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

MARKERS = {
    "float": ("o", "#0072b2"),
    "half": ("s", "#e69f00"),
    "bfloat16": ("^", "#009e73"),
    "int8_float32": ("x", "#cc79a7"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    parser.add_argument("--by-type", action="store_true", help="one row for each element type, not each layer")
    options = parser.parse_args()
    results = json.loads(options.results.read_text())

    rows: dict[str, int] = {}
    points: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
    for run in results["benchmarks"]:
        if "oneDNN" not in run:
            continue
        dtype, layout, name, shape = run["name"].split("/")[:4]
        if dtype not in MARKERS:
            continue
        label = dtype if options.by_type else f"{name} {shape.split('_p')[0].replace('_', ' ')}"
        row = rows.setdefault(label, len(rows))
        points[layout, dtype].append((run["oneDNN"], row))

    if not rows:
        parser.error("the results have no time for oneDNN")

    plt.rcParams.update({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "dwconv"})
    figure, panels = plt.subplots(1, 2, sharex=True, sharey=True, figsize=(10, 1 + 0.17 * len(rows)), layout="tight")
    for panel, layout in zip(panels, ("nhwc", "nchw"), strict=True):
        for dtype, (marker, colour) in MARKERS.items():
            pairs = points[layout, dtype]
            panel.scatter([p[0] for p in pairs], [p[1] for p in pairs], s=14, marker=marker, color=colour, label=dtype)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_xscale("log")
        panel.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
        panel.minorticks_off()
        panel.set_title(f"{layout.upper()}, {results['context']['dwconv_isa']}")
        panel.set_xlabel("oneDNN's best time over dwconv's")
        panel.grid(alpha=0.25)
    panels[0].set_yticks(range(len(rows)), list(rows))
    panels[0].set_ylim(len(rows), -1)
    if not options.by_type:
        panels[1].legend()
    figure.savefig(options.chart, metadata={"Date": None} if options.chart.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
