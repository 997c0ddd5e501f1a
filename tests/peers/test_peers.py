"""int8 against CMSIS-NN's test vectors, TFLite's reference kernels and ONNX Runtime.

DWCONV_BRIDGES lists builds of bridge.cpp. DWCONV_PEER_DATA is a folder with CMSIS-NN's vectors and TFLite Micro's
person detector, which are read where they lie.
"""

import ctypes
import json
import math
import os
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import tflite
from ai_edge_litert.interpreter import Interpreter, OpResolverType

DOUBLE, FLOAT32 = 0, 2
DATA = os.environ.get("DWCONV_PEER_DATA")
BRIDGES = [ctypes.CDLL(path) for path in os.environ["DWCONV_BRIDGES"].split(":")]
ARRAYS = {"weight": np.int8, "bias": np.int32, "multipliers": np.int32, "shifts": np.int32, "scales": np.float32}
BOUNDS = {
    tflite.ActivationFunctionType.NONE: (-math.inf, math.inf),
    tflite.ActivationFunctionType.RELU6: (0, 6),
}


class Stage(ctypes.Structure):
    _fields_ = [
        *[(name, ctypes.c_void_p) for name in ARRAYS],
        *[(name, ctypes.c_int64) for name in ["scale_count", "input_zero_point", "output_zero_point", "low", "high"]],
        *[(name, ctypes.c_double) for name in ["input_scale", "output_scale", "least", "most"]],
    ]


def run(x, geometry, stages, expected, rounding=DOUBLE, same=False):
    """Checks every build, packed and in place. `geometry` is a layer's numbers from the multiplier on."""
    stages = [
        {name: np.ascontiguousarray(value, ARRAYS[name]) if name in ARRAYS else value for name, value in stage.items()}
        for stage in stages
    ]
    structs = (Stage * 2)(*[Stage(**{k: v.ctypes.data if k in ARRAYS else v for k, v in s.items()}) for s in stages])
    x = np.ascontiguousarray(x, np.int8)
    n, h, w, c = x.shape
    numbers = ",".join(map(str, [n, c, h, w, *geometry])).encode()
    for bridge in BRIDGES:
        for in_place in (False, True):
            y = np.full(expected.shape, 77, np.int8)
            pointers = [ctypes.c_void_p(array.ctypes.data) for array in (x, y)]
            size = bridge.run_layer(numbers, same, rounding, in_place, structs, *pointers, ctypes.c_size_t(y.size))
            assert size == y.size, numbers
            np.testing.assert_array_equal(y, expected, err_msg=numbers.decode())
    return y


@unittest.skipUnless(DATA, "DWCONV_PEER_DATA is not set")
class WithData(unittest.TestCase):
    def test_cmsis_nn(self):
        cases = [c for c in json.loads(Path(DATA, "cmsis_nn_depthwise.json").read_text()) if c["dtype"] == "int8"]
        self.assertEqual(len(cases), 12)
        for case in cases:
            stage = {
                "weight": case["weights"],
                "multipliers": case["output_multiplier"],
                "shifts": case["output_shift"],
                "scale_count": len(case["output_shift"]),
                "input_zero_point": case["input_zero_point"],
                "output_zero_point": case["output_zero_point"],
                "low": case["activation_min"],
                "high": case["activation_max"],
            }
            if case["bias"] is not None:
                stage["bias"] = case["bias"]
            sizes = [*case["kernel_hw"], *case["stride_hw"], *case["dilation_hw"], *case["pads_top_left_bottom_right"]]
            x = np.reshape(case["input"], case["input_shape_nhwc"])
            with self.subTest(case["name"]):
                run(
                    x,
                    [case["depth_multiplier"], *sizes],
                    [stage],
                    np.reshape(case["expected"], case["output_shape_nhwc"]),
                )

    def test_person_detector(self):
        content = Path(DATA, "person_detect.tflite").read_bytes()
        interpreter = Interpreter(
            model_content=content,
            experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
            experimental_preserve_all_tensors=True,
        )
        interpreter.allocate_tensors()
        for name, logits in [("person.int8", [-112, 110]), ("no_person.int8", [38, -39])]:
            source = interpreter.get_input_details()[0]
            image = np.fromfile(Path(DATA, name), np.int8).reshape(source["shape"])
            interpreter.set_tensor(source["index"], image)
            interpreter.invoke()
            self.assertEqual(self.run_network(tflite.Model.GetRootAs(content), interpreter, image).tolist(), logits)

    def run_network(self, model, interpreter, x):
        """Feeds each layer our own last output, and also fuses each depthwise layer with the 1x1 after it."""
        graph = model.Subgraphs(0)
        counts = {"depthwise": 0, "pointwise": 0, "fused": 0}
        pending = None
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            code = model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
            expected = interpreter.get_tensor(operator.Outputs(0))
            if code == tflite.BuiltinOperator.AVERAGE_POOL_2D:
                total, count = x.sum(axis=(1, 2), keepdims=True, dtype=np.int32), x.shape[1] * x.shape[2]
                x = (np.sign(total) * ((abs(total) + count // 2) // count)).astype(np.int8)
                np.testing.assert_array_equal(x, expected)
            if code not in (tflite.BuiltinOperator.DEPTHWISE_CONV_2D, tflite.BuiltinOperator.CONV_2D):
                continue
            depthwise = code == tflite.BuiltinOperator.DEPTHWISE_CONV_2D
            options = tflite.DepthwiseConv2DOptions() if depthwise else tflite.Conv2DOptions()
            options.Init(operator.BuiltinOptions().Bytes, operator.BuiltinOptions().Pos)
            self.assertEqual(options.Padding(), tflite.Padding.SAME)
            source, weights, target = (
                graph.Tensors(i).Quantization() for i in (operator.Inputs(0), operator.Inputs(1), operator.Outputs(0))
            )
            least, most = BOUNDS[options.FusedActivationFunction()]
            stage = {
                "weight": interpreter.get_tensor(operator.Inputs(1)),
                "bias": interpreter.get_tensor(operator.Inputs(2)),
                "scales": weights.ScaleAsNumpy(),
                "scale_count": weights.ScaleLength(),
                "input_scale": source.Scale(0),
                "input_zero_point": source.ZeroPoint(0),
                "output_scale": target.Scale(0),
                "output_zero_point": target.ZeroPoint(0),
                "least": least,
                "most": most,
            }
            steps = [options.StrideH(), options.StrideW(), options.DilationHFactor(), options.DilationWFactor()]
            geometry = [options.DepthMultiplier() if depthwise else 1, *stage["weight"].shape[1:3], *steps, 1, 1, 1, 1]
            outputs = [] if depthwise else [expected.shape[3], 1]
            if pending and not depthwise:
                run(pending[0], [*pending[1], outputs[0]], [pending[2], stage], expected, same=True)
                counts["fused"] += 1
            pending = (x, geometry, stage) if depthwise else None
            x = run(x, [*geometry, *outputs], [stage], expected, same=True)
            counts["depthwise" if depthwise else "pointwise"] += 1
        self.assertEqual(counts, {"depthwise": 14, "pointwise": 14, "fused": 13})
        return x.ravel()


def qlinear_conv(x, stage, weight, **attributes):
    constants = [
        np.float32(stage["input_scale"]),
        np.int8(stage["input_zero_point"]),
        weight,
        stage["scales"],
        np.zeros(stage["scale_count"], np.int8),
        np.float32(stage["output_scale"]),
        np.int8(stage["output_zero_point"]),
        stage["bias"],
    ]
    tensors = [onnx.numpy_helper.from_array(np.asarray(value), f"c{i}") for i, value in enumerate(constants)]
    node = onnx.helper.make_node("QLinearConv", ["x", *[tensor.name for tensor in tensors]], ["y"], **attributes)
    ends = [[onnx.helper.make_tensor_value_info(name, onnx.TensorProto.INT8, None)] for name in "xy"]
    graph = onnx.helper.make_graph([node], "conv", *ends, tensors)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": np.ascontiguousarray(x.transpose(0, 3, 1, 2))})[0].transpose(0, 2, 3, 1)


class OnnxRuntime(unittest.TestCase):
    def test_qlinear_conv(self):
        random = np.random.default_rng(1)
        for case in range(300):
            depthwise = case % 3 > 0
            channels = int(random.integers(2, 300 if case % 10 == 0 else 70))
            multiplier = int(random.choice([1, 1, 2, 3])) if depthwise else 1
            outputs = channels * multiplier if depthwise else int(random.integers(1, 80))
            kernel, stride, dilation = (random.integers(1, top if depthwise else 2, 2).tolist() for top in (6, 4, 3))
            pads = random.integers(0, 4 if depthwise else 1, 4).tolist()
            x = random.integers(-128, 128, (2, *random.integers(9, 20, 2), channels), np.int8)
            weight = random.integers(-127, 128, (outputs, 1 if depthwise else channels, *kernel), np.int8)
            count = 1 if case % 4 == 0 else outputs
            ties = case % 5 == 0  # a power of two
            scales = 2.0 ** random.integers(-9, -4, count) if ties else random.uniform(2e-4, 4e-3, count)
            stage = {
                "weight": weight.transpose(1, 2, 3, 0) if depthwise else weight,
                "bias": random.integers(-9000, 9000, outputs, np.int32),
                "scales": scales.astype(np.float32),
                "scale_count": count,
                "input_scale": 0.5 if ties else random.uniform(0.01, 0.1),
                "output_scale": 1.0 if ties else random.uniform(0.05, 0.1),
                "input_zero_point": int(random.integers(-128, 128)),
                "output_zero_point": int(random.integers(-60, 60)),
                "least": -math.inf,
                "most": math.inf,
            }
            groups = channels if depthwise else 1
            expected = qlinear_conv(x, stage, weight, group=groups, strides=stride, dilations=dilation, pads=pads)
            geometry = [multiplier, *kernel, *stride, *dilation, *pads, *([] if depthwise else [outputs, 1])]
            run(x, geometry, [stage], expected, FLOAT32)
