"""Times two calls in turns, so that the machine's noise falls on both alike."""

import statistics
import timeit
from collections.abc import Callable

import torch

FORMATS = {"nchw": torch.contiguous_format, "nhwc": torch.channels_last}


def median_seconds(*calls: Callable[[], object], turns: int) -> list[float]:
    counts = [int(1e-3 / timeit.timeit(call, number=1)) + 1 for call in calls]
    samples = [
        [timeit.timeit(call, setup=call, number=count) / count for call, count in zip(calls, counts, strict=True)]
        for _ in range(turns)
    ]
    return [statistics.median(column) for column in zip(*samples, strict=True)]
