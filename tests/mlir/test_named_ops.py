"""Each named op of linalg computes what MLIR's does."""

import numpy as np
import pytest

from tenloom.dialects.upstream.linalg_definitions import DEFINITIONS

QUICK = (
    *("matmul", "batch_reduce_matmul", "quantized_matmul", "dot", "max", "round", "fill"),
    *("conv_2d_nhwc_fhwc", "conv_2d_ngchw_gfchw", "depthwise_conv_2d_nhwc_hwcm"),
    *("pooling_nchw_max", "pooling_nwc_min_unsigned"),
)
NAMES = [
    name if name in QUICK else pytest.param(name, marks=pytest.mark.slow)
    for name in DEFINITIONS
    if name not in ("contract", "select")
]
SIZES = dict(zip("nmkbcfgijldhwDHW", [2, 3, 4, 2, 3, 5, 2, 2, 3, 2, 2, 3, 4, 2, 3, 2], strict=True))


def tensor(shape, element):
    return f"tensor<{'x'.join([*map(str, shape), element])}>"


def program(name, inputs, output, attributes="", scalars=()):
    """`scalars` are the types of operands after `inputs`, which hold 2."""
    params = ", ".join(f"%x{n}: {type_}" for n, type_ in enumerate([*inputs, output]))
    constants = [f"%s{n} = arith.constant 2 : {type_}" for n, type_ in enumerate(scalars)]
    names = [*(f"%x{n}" for n in range(len(inputs))), *(f"%s{n}" for n in range(len(scalars)))]
    operands = f"ins({', '.join(names)} : {', '.join([*inputs, *scalars])})"
    return f"""func.func @f({params}) -> {output} {{
      {" ".join(constants)}
      %r = linalg.{name} {attributes} {operands} outs(%x{len(inputs)} : {output}) -> {output}
      return %r : {output}
    }}"""


def contraction(name, narrow, wide):
    definition = DEFINITIONS[name]
    data, weight, *_, output = ([SIZES[it] for it in letters] for letters in definition.subscripts)
    count, attributes = len(definition.windows), ""
    is_strided = count and name not in ("conv_1d", "conv_2d", "conv_3d")
    strides, dilations = (
        ([2, 1, 3][:count], [1, 2, 2][:count]) if is_strided else ([1] * count,) * 2
    )
    for letter, stride, dilation in zip(definition.windows, strides, dilations, strict=True):
        reach = (SIZES[letter] - 1) * stride + (SIZES[letter.upper()] - 1) * dilation + 1
        data[definition.subscripts[0].index(letter)] = reach + 2  # Room for another window.
    if is_strided:
        steps = {"strides": strides, "dilations": dilations}
        stated = (f"{key} = dense<{it}> : tensor<{count}xi64>" for key, it in steps.items())
        attributes = f"{{{', '.join(stated)}}}"
    inputs = [tensor(data, narrow), tensor(weight, narrow)]
    return program(
        name, inputs, tensor(output, wide), attributes, ["i32"] * (definition.inputs - 2)
    )


@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_mlir(name, mlir):
    definition = DEFINITIONS[name]
    is_integer = definition.inputs == 4 or "unsigned" in name
    if definition.subscripts:
        mlir.check(contraction(name, *(("i8", "i32") if is_integer else ("f32", "f32"))))
    elif name == "fill":
        mlir.check(program(name, [], tensor([2, 5], "i32"), scalars=["i32"]))
    else:
        type_ = tensor([2, 5], "i32" if is_integer else "f32")
        text = program(name, [type_] * definition.inputs, type_)
        arrays = [abs(it) + 1 for it in mlir.arguments(text)]
        mlir.check(text, arrays if is_integer else [it / np.float32(2) for it in arrays])


@pytest.mark.parametrize("name", ["matmul", "conv_2d_nchw_fchw", "matvec"])
@pytest.mark.parametrize("types", [("i8", "i32"), ("f32", "f64"), ("i8", "f32")], ids="-".join)
@pytest.mark.slow
def test_operands_are_cast_to_the_output(name, types, mlir):
    mlir.check(contraction(name, *types))


MAPS = ", ".join(f"affine_map<(i, j, k) -> ({axes})>" for axes in ("k, i", "j, k", "i, j"))


@pytest.mark.parametrize(
    "name, attributes, narrow",
    [
        ("matmul", f"indexing_maps = [{MAPS}]", "i32"),
        ("contract", f"indexing_maps = [{MAPS}]", "i8"),
        ("matmul", "{cast = #linalg.type_fn<cast_unsigned>}", "i8"),
        ("elementwise", "kind=#linalg.elementwise_kind<max_unsigned>", "i32"),
    ],
    ids=["maps", "contract", "cast", "kind"],
)
def test_attributes_are_honoured(name, attributes, narrow, mlir):
    mlir.check(program(name, [tensor([3, 3], narrow)] * 2, tensor([3, 3], "i32"), attributes))
