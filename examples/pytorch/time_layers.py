"""Prints the geometric mean, over bench/layers.csv, of the time of torch.nn.functional.conv2d over the operator's."""

import argparse
import csv
import statistics
from functools import partial
from pathlib import Path

import torch

from dwconv_torch import depthwise_conv_2d
from timing import FORMATS, median_seconds


def speed_up(row: list[str], dtype: torch.dtype, memory_format: torch.memory_format) -> float:
    n, c, h, w, multiplier, *numbers = map(int, row[2:])
    kernel, stride, dilation, before, after = (numbers[i : i + 2] for i in range(0, 10, 2))
    # Both take only symmetric padding, so the rest of it becomes input.
    padding = [min(pair) for pair in zip(before, after, strict=True)]
    h, w = (size + abs(a - b) for size, a, b in zip((h, w), before, after, strict=True))
    x = torch.randn(n, c, h, w).to(dtype=dtype, memory_format=memory_format)
    weight = torch.randn(c * multiplier, 1, *kernel).to(dtype=dtype, memory_format=memory_format)
    bias = torch.randn(c * multiplier).to(dtype)
    theirs = partial(torch.nn.functional.conv2d, x, weight, bias, stride, padding, dilation, c)
    ours = partial(depthwise_conv_2d, x, weight, bias, kernel, stride, padding, dilation, c)
    expected = torch.nn.functional.conv2d(x.float(), weight.float(), bias.float(), stride, padding, dilation, c)
    torch.testing.assert_close(ours().float(), expected, rtol=1e-2, atol=1e-3)
    their_time, our_time = median_seconds(theirs, ours, turns=5 if dtype == torch.float32 else 3)
    return their_time / our_time


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=Path, default=Path(__file__).resolve().parents[2] / "bench/layers.csv")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float16", "bfloat16"])
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    rows = list(csv.reader(options.layers.read_text().splitlines()))[1:]
    for dtype in options.dtypes:
        for name, memory_format in FORMATS.items():
            ratios = [speed_up(row, getattr(torch, dtype), memory_format) for row in rows]
            print(f"{dtype:9} {name}  {statistics.geometric_mean(ratios):7.2f}  lowest {min(ratios):.2f}", flush=True)


if __name__ == "__main__":
    main()
