"""Runs pretrained timm models before and after the swap: how far the logits differ, and how long they take."""

import argparse
import copy
import statistics
import time
from functools import partial

import timm
import torch
from torch import Tensor, nn

from dwconv_torch import swap_depthwise
from timing import FORMATS, median_seconds

MODELS = ["mobilenetv2_100.ra_in1k", "efficientnet_b0.ra_in1k", "convnext_tiny.fb_in1k"]
TURNS = 15


def seconds_inside(model: nn.Module, names: list[str], x: Tensor) -> float:
    """The time that the named layers take as the model runs, with the caches as its other layers leave them."""
    ticks: list[float] = []
    hooks = []
    for layer in map(model.get_submodule, names):
        hooks.append(layer.register_forward_pre_hook(lambda *_: ticks.append(-time.perf_counter())))
        hooks.append(layer.register_forward_hook(lambda *_: ticks.append(time.perf_counter())))
    totals = []
    for _ in range(TURNS):
        ticks.clear()
        model(x)
        totals.append(sum(ticks))
    for hook in hooks:
        hook.remove()
    return statistics.median(totals)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seeded", action="store_true", help="use seeded weights, and download nothing")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    print(f"{'float32, 1x3x224x224':30} layers  largest logit difference  depthwise ms     whole model ms")
    for name in MODELS:
        before = timm.create_model(name, pretrained=not options.seeded).eval()
        after = copy.deepcopy(before)
        layers = swap_depthwise(after)
        for layout, memory_format in FORMATS.items():
            x = torch.randn(1, 3, 224, 224).to(memory_format=memory_format)
            models = [model.to(memory_format=memory_format) for model in (before, after)]
            expected, actual = (model(x) for model in models)
            torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
            whole = [1e3 * t for t in median_seconds(*(partial(model, x) for model in models), turns=TURNS)]
            inside = [1e3 * seconds_inside(model, layers, x) for model in models]
            print(
                f"{name:25} {layout} {len(layers):6} {(actual - expected).abs().max():25.1e}"
                f"  {inside[0]:5.2f} -> {inside[1]:5.2f}  {whole[0]:6.2f} -> {whole[1]:6.2f}"
            )


if __name__ == "__main__":
    main()
