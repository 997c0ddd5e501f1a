"""Loads torch.ops.dwconv.depthwise_conv_2d, and swaps it into a model's depthwise layers for inference.

The library is the one that `cmake --workflow --preset pytorch` builds, unless DWCONV_TORCH_LIBRARY names another.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

_BUILT = Path(__file__).resolve().parents[2] / "build/pytorch/examples/pytorch/libdwconv_torch.so"
torch.ops.load_library(os.environ.get("DWCONV_TORCH_LIBRARY", str(_BUILT)))

depthwise_conv_2d = torch.ops.dwconv.depthwise_conv_2d.default


def _empty_output(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    kernel_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
) -> Tensor:
    height, width = (
        (size + 2 * padding[axis] - dilation[axis] * (kernel_size[axis] - 1) - 1) // stride[axis] + 1
        for size, axis in ((x.shape[2], 0), (x.shape[3], -1))
    )
    channels_last = x.shape[1] > 1 and x.stride(1) == 1 and x.stride(3) != 1
    memory_format = torch.channels_last if channels_last else torch.contiguous_format
    shape = (x.shape[0], weight.shape[0], height, width)
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=memory_format)


torch.library.register_fake("dwconv::depthwise_conv_2d", _empty_output)


class DepthwiseConv2d(nn.Module):
    """Stands in for a depthwise nn.Conv2d, with the same parameters and the same state_dict."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight
        self.bias = conv.bias
        self.settings = (conv.kernel_size, conv.stride, _symmetric_padding(conv), conv.dilation, conv.groups)

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() == 3:
            return self.forward(x[None])[0]
        bias = self.weight.new_empty(0) if self.bias is None else self.bias
        tensors = [x, self.weight, bias]
        if torch.is_autocast_enabled("cpu"):
            tensors = [tensor.to(torch.get_autocast_dtype("cpu")) for tensor in tensors]
        y: Tensor = depthwise_conv_2d(*tensors, *self.settings)
        return y


def _symmetric_padding(conv: nn.Conv2d) -> tuple[int, ...] | None:
    if not isinstance(conv.padding, str):
        return conv.padding
    totals = [
        d * (k - 1) if conv.padding == "same" else 0 for d, k in zip(conv.dilation, conv.kernel_size, strict=True)
    ]
    return None if any(total % 2 for total in totals) else tuple(total // 2 for total in totals)


def is_swappable(module: nn.Module) -> bool:
    """A subclass or a hook may do anything around the convolution, so layers that have either are left alone."""
    return (
        type(module) is nn.Conv2d
        and module.groups == module.in_channels
        and module.padding_mode == "zeros"
        and _symmetric_padding(module) is not None
        and module.weight.device.type == "cpu"
        and module.weight.dtype in (torch.float32, torch.float16, torch.bfloat16)
        and not (module._forward_hooks or module._forward_pre_hooks)
    )


def swap_depthwise(model: nn.Module) -> list[str]:
    """Replaces the depthwise layers inside `model`, in place, and returns their names."""
    names = []
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if name and isinstance(module, nn.Conv2d) and is_swappable(module):
            model.set_submodule(name, DepthwiseConv2d(module))
            names.append(name)
    return names
