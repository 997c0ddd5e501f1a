"""The operator and the helper, against torch.nn.functional.conv2d."""

import copy
import itertools
import unittest

import torch
from torch import nn

from dwconv_torch import depthwise_conv_2d, swap_depthwise

DTYPES = (torch.float32, torch.float16, torch.bfloat16)
FORMATS = (torch.contiguous_format, torch.channels_last)


def small_integers(*shape, dtype=torch.float32):
    """Their sums are exact in every dtype and in any order."""
    return torch.randint(-3, 4, shape).to(dtype)


def valid_arguments(**changes):
    arguments = {
        "x": small_integers(2, 4, 9, 9),
        "weight": small_integers(4, 3, 3),
        "bias": small_integers(4),
        "kernelSize": [3, 3],
        "stride": [1, 2],
        "padding": [1],
        "dilation": [1, 1],
        "groups": 4,
    }
    return arguments | changes


class OperatorTest(unittest.TestCase):
    def test_equals_conv2d_in_every_dtype_and_layout(self):
        settings = [((3, 3), (1, 1), (1, 1), (1, 1), 1), ((2, 5), (2, 1), (0, 3), (3, 2), 2)]
        for dtype, memory_format, setting, threads in itertools.product(DTYPES, FORMATS, settings, (1, 3)):
            kernel, stride, padding, dilation, multiplier = setting
            torch.set_num_threads(threads)
            x = small_integers(2, 35, 40, 37, dtype=dtype).contiguous(memory_format=memory_format)
            weight = small_integers(35 * multiplier, 1, *kernel, dtype=dtype)
            bias = small_integers(35 * multiplier, dtype=dtype)
            y = depthwise_conv_2d(x, weight[:, 0], bias, kernel, stride, padding, dilation, 35)
            expected = nn.functional.conv2d(x.float(), weight.float(), bias.float(), stride, padding, dilation, 35)
            torch.testing.assert_close(y, expected.to(dtype), rtol=0, atol=0)
            self.assertTrue(y.is_contiguous(memory_format=memory_format))

    def test_takes_views_and_degenerate_shapes(self):
        base = small_integers(2, 8, 12, 12)
        last = base.contiguous(memory_format=torch.channels_last)
        views = [base[:, 2:6], base[:, :4, ::2, ::2], base[:, :4].transpose(2, 3), last[:, 4:], last[:, ::2]]
        views += [base[:0, :4], last[:, :4, :1, :1], base[:, :4, :, :1], base[:, :1].expand(2, 4, 12, 12)]
        for x in views:
            arguments = valid_arguments(x=x, bias=small_integers(8)[::2])
            expected = nn.functional.conv2d(x, arguments["weight"][:, None], arguments["bias"], (1, 2), 1, 1, 4)
            y = depthwise_conv_2d(**arguments)
            torch.testing.assert_close(y, expected, rtol=0, atol=0)
            shapes = {name: arguments[name].to("meta") for name in ("weight", "bias")}
            fake = depthwise_conv_2d(
                **arguments | shapes | {"x": torch.empty_strided(x.shape, x.stride(), device="meta")}
            )
            self.assertEqual((fake.shape, fake.stride()), (y.shape, y.stride()))

    def test_errors_name_the_cause(self):
        cases = [
            (TypeError, "x: must be float32", {"x": torch.zeros(2, 4, 9, 9, dtype=torch.float64)}),
            (TypeError, "weight: is Half", {"weight": torch.zeros(4, 3, 3, dtype=torch.float16)}),
            (TypeError, "bias: is Long", {"bias": torch.zeros(4, dtype=torch.int64)}),
            (ValueError, "x: must be", {"x": torch.zeros(4, 9, 9)}),
            (ValueError, "weight: must be", {"weight": torch.zeros(1, 4, 3, 3)}),
            (ValueError, "weight: has 6 channels", {"weight": torch.zeros(6, 3, 3)}),
            (ValueError, "bias: has 3 elements", {"bias": torch.zeros(3)}),
            (ValueError, "groups: is 2", {"groups": 2}),
            (ValueError, "kernelSize: is", {"kernelSize": [3, 5]}),
            (ValueError, "stride: 0x1", {"stride": [0, 1]}),
            (ValueError, "padding: needs one or two", {"padding": [1, 1, 1]}),
            (ValueError, "output would be empty", {"dilation": [9, 9]}),
        ]
        for error, text, changes in cases:
            with self.assertRaisesRegex(error, text):
                depthwise_conv_2d(**valid_arguments(**changes))

    def test_passes_opcheck(self):
        for memory_format in FORMATS:
            x = small_integers(2, 4, 9, 9).contiguous(memory_format=memory_format)
            report = torch.library.opcheck(depthwise_conv_2d, tuple(valid_arguments(x=x).values()))
            self.assertEqual(set(report.values()), {"SUCCESS"})

    def test_backward_fails_by_name(self):
        y = depthwise_conv_2d(**valid_arguments(weight=torch.ones(4, 3, 3, requires_grad=True)))
        with self.assertRaisesRegex(RuntimeError, "dwconv::depthwise_conv_2d"):
            y.sum().backward()


class SwapTest(unittest.TestCase):
    def setUp(self):
        self.model = nn.Sequential(
            nn.Conv2d(3, 8, 3),
            nn.Conv2d(8, 8, 3, stride=2, padding=1, groups=8, bias=False),
            nn.Sequential(nn.ReLU(), nn.Conv2d(8, 16, 5, padding="same", groups=8)),
            nn.Conv2d(16, 16, 3, padding=1, groups=16, padding_mode="reflect"),
            nn.Conv2d(16, 16, 3, groups=4),
        ).eval()
        self.swapped = copy.deepcopy(self.model)
        self.names = swap_depthwise(self.swapped)

    @torch.no_grad()
    def test_swaps_only_what_it_can_reproduce(self):
        self.assertEqual(self.names, ["1", "2.1"])
        self.swapped.load_state_dict(self.model.state_dict())
        x = torch.randn(2, 3, 20, 20)
        torch.testing.assert_close(self.swapped(x), self.model(x))
        torch.testing.assert_close(self.swapped(x[0]), self.model(x[0]))
        with torch.autocast("cpu"):
            torch.testing.assert_close(self.swapped(x), self.model(x), rtol=0.05, atol=0.02)

    @torch.no_grad()
    def test_compiles_without_a_graph_break(self):
        compiled = torch.compile(self.swapped, fullgraph=True, dynamic=True)
        for side, memory_format in zip((20, 27), FORMATS, strict=True):
            x = torch.randn(2, 3, side, side).contiguous(memory_format=memory_format)
            torch.testing.assert_close(compiled(x), self.model(x))
