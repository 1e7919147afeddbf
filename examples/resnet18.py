"""Builds ResNet-18 with the Relay builder, compiles it and classifies a photograph of a cat.

    pip install ".[examples]"
    python examples/resnet18.py

The weights, 47 MB, are those of `timm/resnet18.a1_in1k` on Hugging Face. The logits are checked
against the same network written in NumPy.
"""

import statistics
import time

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from skimage import data, transform

import tenloom
from tenloom import relay

STAGE_STRIDES = {"layer1": 1, "layer2": 2, "layer3": 2, "layer4": 2}
NORM_PARAMETERS = ("weight", "bias", "running_mean", "running_var")
CATS = {281: "tabby", 282: "tiger cat", 283: "Persian cat", 284: "Siamese cat", 285: "Egyptian cat"}
FLOPS = 2 * 1.814e9


def resnet18(weights):
    """The network as a module, for one 224 by 224 image."""

    def conv_norm(x, conv, norm, stride=1):
        kernel = weights[f"{conv}.weight"]
        padding = kernel.shape[-1] // 2
        x = relay.nn.conv2d(x, relay.const(kernel), strides=stride, padding=padding)
        parameters = [relay.const(weights[f"{norm}.{name}"]) for name in NORM_PARAMETERS]
        return relay.nn.batch_norm(x, *parameters)[0]

    def block(x, name, stride):
        y = relay.nn.relu(conv_norm(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = conv_norm(y, f"{name}.conv2", f"{name}.bn2")
        if stride != 1:
            x = conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return relay.nn.relu(x + y)

    image = relay.var("image", shape=(1, 3, 224, 224))
    x = relay.nn.relu(conv_norm(image, "conv1", "bn1", stride=2))
    x = relay.nn.max_pool2d(x, pool_size=(3, 3), strides=(2, 2), padding=(1, 1))
    for stage, stride in STAGE_STRIDES.items():
        x = block(block(x, f"{stage}.0", stride), f"{stage}.1", 1)
    x = relay.reshape(relay.nn.global_avg_pool2d(x), (1, 512))
    logits = relay.nn.dense(x, relay.const(weights["fc.weight"])) + relay.const(weights["fc.bias"])
    return tenloom.IRModule.from_expr(relay.Function([image], logits))


def reference(weights, image):
    """The logits, computed by NumPy in float64."""

    def windows(x, size, stride):
        padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
        return sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]

    def conv_norm(x, conv, norm, stride=1):
        kernel = weights[f"{conv}.weight"]
        x = np.tensordot(kernel, windows(x, kernel.shape[-1], stride), ([1, 2, 3], [0, 3, 4]))
        scale, shift, mean, variance = (
            weights[f"{norm}.{n}"][:, None, None] for n in NORM_PARAMETERS
        )
        return (x - mean) / np.sqrt(variance + 1e-5) * scale + shift

    x = conv_norm(image[0].astype("float64"), "conv1", "bn1", 2).clip(0)
    x = windows(x, 3, 2).max(axis=(3, 4))
    for stage, first_stride in STAGE_STRIDES.items():
        for name, stride in ((f"{stage}.0", first_stride), (f"{stage}.1", 1)):
            y = conv_norm(x, f"{name}.conv1", f"{name}.bn1", stride).clip(0)
            if stride != 1:
                x = conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = (x + conv_norm(y, f"{name}.conv2", f"{name}.bn2")).clip(0)
    return weights["fc.weight"] @ x.mean(axis=(1, 2)) + weights["fc.bias"]


def photograph():
    """The centre of scikit-image's cat, scaled as ImageNet models expect."""
    square = transform.resize(data.chelsea()[:, 75:375], (224, 224), anti_aliasing=True)
    normalised = (square - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(normalised.transpose(2, 0, 1)[None], "float32")


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call):
    time.sleep(0.5)  # The other side's idle threads spin for a while, and would compete.
    return statistics.median(seconds(call) for _ in range(21))


def main():
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    image, module = photograph(), resnet18(weights)

    start = time.perf_counter()
    model = tenloom.compile(module)
    print(f"compiled in {time.perf_counter() - start:.1f} s")

    logits = model(image)[0]
    error = np.abs(logits - reference(weights, image)).max()
    print(f"largest difference from NumPy's logits: {error:.1e}")
    assert error < 1e-3

    probabilities = np.exp(logits) / np.exp(logits).sum()
    for label in np.argsort(-logits)[:3]:
        print(f"{probabilities[label]:6.1%}  class {label} {CATS.get(label, '')}")

    matrix = np.ones((1024, 1024), "float32")
    other = matrix.copy()
    latency, matmul = median_seconds(lambda: model(image)), median_seconds(lambda: matrix @ other)
    ours, numpy = FLOPS / latency / 1e9, 2 * 1024**3 / matmul / 1e9
    print(f"latency {latency * 1e3:.1f} ms on {tenloom.get_num_threads()} threads")
    print(f"{ours:.0f} GFLOP/s, {ours / numpy:.2f} of the {numpy:.0f} of NumPy's 1024^3 matmul")


if __name__ == "__main__":
    main()
