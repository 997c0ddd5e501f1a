"""Runs timm's MobileNetV1 in PyTorch, then the mobilenet example on the same seeded weights and image."""

import argparse
import subprocess
import sys
import tempfile

import timm
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built mobilenet example")
    arguments = parser.parse_args()

    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    model = timm.create_model("mobilenetv1_100", num_classes=0, global_pool="")
    convs = [module for module in model.modules() if isinstance(module, nn.Conv2d)]
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    image = torch.randn(1, 3, 224, 224)
    # Statistics of the image itself keep random weights from fading to zero.
    for norm in norms:
        norm.momentum = 1.0
        norm.bias.fill_(1.0)
    model.train()(image)
    output = model.eval()(image)

    folded = [fuse_conv_bn_eval(conv, norm) for conv, norm in zip(convs, norms, strict=True)]
    tensors = [tensor for conv in folded for tensor in conv.parameters()]
    with tempfile.NamedTemporaryFile() as file:
        for tensor in [*tensors, image.permute(0, 2, 3, 1), output.permute(0, 2, 3, 1)]:
            file.write(tensor.numpy().tobytes())
        file.flush()
        return subprocess.run([arguments.program, file.name], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
