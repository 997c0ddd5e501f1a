"""Writes cases.csv and tensors.bin beside this file: inputs, and what PyTorch's conv2d makes of them.

Run it as `python generate.py`, with PyTorch installed. For each row of cases.csv, tensors.bin holds x, weight,
bias, y and the float32 result rounded to the dtype: dense, NCHW and little-endian.
"""

from pathlib import Path
from typing import NamedTuple

import torch

DTYPES = {"float": torch.float32, "half": torch.float16, "bfloat16": torch.bfloat16}
HEADINGS = (
    "suite,name,n,c,h,w,multiplier,kernel_h,kernel_w,stride_h,stride_w,dilation_h,dilation_w,"
    "pad_top,pad_left,pad_bottom,pad_right"
)


class Case(NamedTuple):
    kind: str
    shape: tuple[int, int, int, int]
    kernel: tuple[int, int]
    padding: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    multiplier: int = 1


CASES = [
    Case("usual", (2, 9, 10, 19), (3, 3), (1, 1)),
    Case("usual", (2, 17, 9, 9), (3, 3), (1, 1), stride=(2, 2)),
    Case("usual", (2, 8, 12, 12), (5, 5), (2, 2)),
    Case("usual", (2, 8, 13, 11), (5, 5), (2, 2), stride=(2, 2)),
    Case("usual", (2, 8, 10, 10), (7, 7), (3, 3)),
    Case("general", (1, 1, 16, 16), (3, 3), (0, 0)),
    Case("general", (3, 5, 8, 8), (1, 1), (0, 0)),
    Case("general", (1, 3, 24, 20), (16, 16), (8, 8), stride=(4, 3)),
    Case("general", (1, 4, 20, 36), (2, 3), (8, 0), dilation=(5, 16)),
    Case("general", (1, 6, 13, 17), (4, 5), (1, 2), stride=(2, 1), dilation=(1, 2)),
    Case("general", (1, 3, 9, 9), (3, 3), (1, 1), multiplier=4),
    Case("zeros", (1, 4, 8, 12), (3, 3), (1, 1)),
    Case("nonfinite", (1, 4, 12, 12), (3, 3), (1, 1)),
    Case("large", (1, 4, 12, 12), (3, 3), (1, 1)),
    Case("tiny", (1, 4, 12, 12), (3, 3), (1, 1)),
]


def make_inputs(case: Case, dtype: torch.dtype) -> list[torch.Tensor]:
    channels = case.shape[1] * case.multiplier
    x = torch.randn(case.shape)
    weight = torch.randn(channels, 1, *case.kernel)
    bias = torch.randn(channels)
    if case.kind == "zeros":
        x[:, 0] = 0
        x[:, 1, ::2] = -0.0
        weight[2] = 0
        bias[:3] = 0
    elif case.kind == "nonfinite":
        x[0, 0, 0, 0] = x[0, 1, 5, 5] = torch.inf
        x[0, 1, 6, 7] = x[0, 2, 11, 3] = -torch.inf
        x[0, 3, 4, 11] = torch.nan
    elif case.kind == "large":
        # Sums fall on both sides of the largest half.
        x = 65504 - 300 * x.abs()
        weight = 1.004 * weight.abs() / weight.abs().sum((2, 3), keepdim=True)
    elif case.kind == "tiny":
        # Subnormal in half and in float. bfloat16 stays above 2^-126, where the contract ends.
        scale = {torch.float32: 2.0**-130, torch.float16: 2.0**-18, torch.bfloat16: 2.0**-100}[dtype]
        x *= scale
        bias *= scale
    return [tensor.to(dtype) for tensor in (x, weight, bias)]


def convolve(case: Case, inputs: list[torch.Tensor]) -> torch.Tensor:
    x, weight, bias = inputs
    return torch.nn.functional.conv2d(x, weight, bias, case.stride, case.padding, case.dilation, case.shape[1])


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rows = [HEADINGS]
    data = bytearray()
    for name, dtype in DTYPES.items():
        for case in CASES:
            inputs = make_inputs(case, dtype)
            through_float = convolve(case, [tensor.float() for tensor in inputs]).to(dtype)
            for tensor in [*inputs, convolve(case, inputs), through_float]:
                data += bytes(tensor.contiguous().view(torch.uint8).flatten().tolist())
            numbers = [*case.shape, case.multiplier, *case.kernel, *case.stride, *case.dilation, *case.padding * 2]
            rows.append(",".join([f"torch-{torch.__version__}", f"{name}-{case.kind}", *map(str, numbers)]))
    folder = Path(__file__).parent
    (folder / "cases.csv").write_text("\n".join(rows) + "\n")
    (folder / "tensors.bin").write_bytes(data)


if __name__ == "__main__":
    main()
