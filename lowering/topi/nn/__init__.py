"""The loop forms of the layers of neural networks."""

from .activations import bias_add, gelu, leaky_relu, log_softmax, prelu, relu, softmax
from .convolution import conv, conv2d, conv2d_nchw, conv2d_nhwc
from .linear import batch_matmul, binarize_pack, binary_dense, dense, matmul
from .normalization import batch_norm, group_norm, instance_norm, layer_norm, lrn, rms_norm
from .padding import dilate, pad
from .pooling import adaptive_pool, global_pool, pool, pool1d, pool2d, pool3d
from .transformer import attention
from .transposed_convolution import conv_transpose

__all__ = [
    "adaptive_pool",
    "attention",
    "batch_matmul",
    "batch_norm",
    "bias_add",
    "binarize_pack",
    "binary_dense",
    "conv",
    "conv2d",
    "conv2d_nchw",
    "conv2d_nhwc",
    "conv_transpose",
    "dense",
    "dilate",
    "gelu",
    "global_pool",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "leaky_relu",
    "log_softmax",
    "lrn",
    "matmul",
    "pad",
    "pool",
    "pool1d",
    "pool2d",
    "pool3d",
    "prelu",
    "relu",
    "rms_norm",
    "softmax",
]
