import gc
import weakref

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp

from tenloom import TenloomError
from tenloom.dialects.dtypes import DTYPES
from tenloom.dialects.text import parse_module, print_module, tensor_array, tensor_attr


def holding(*arrays):
    return ModuleOp([], {f"t.a{i}": tensor_attr(array, "w") for i, array in enumerate(arrays)})


def arrays_of(module):
    return [tensor_array(attr, module) for attr in module.attributes.values()]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3), (150,), (20, 30)])
def test_data_survives_printing(dtype, shape):
    bits = np.random.default_rng(0).bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    array = np.frombuffer(bits, "uint8") > 127 if dtype == "bool" else np.frombuffer(bits, dtype)
    array = array.reshape(shape)
    (parsed,) = arrays_of(parse_module(print_module(holding(array), weights=True)))
    np.testing.assert_array_equal(parsed, array, strict=True)


@pytest.mark.parametrize("values", [[-np.inf], [np.inf, -np.inf, np.nan], [0.0, -0.0], [2.0**24]])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_floats_keep_their_bits(values, dtype):
    array = np.array(values, dtype)
    assert arrays_of(parse_module(print_module(holding(array))))[0].tobytes() == array.tobytes()


def test_strided_and_big_endian_arrays_keep_their_values():
    array = np.arange(1200, dtype="float32").reshape(30, 40)
    variants = [array.T, array[::2], array.astype(">f4")]
    parsed = arrays_of(parse_module(print_module(holding(*variants), weights=True)))
    for actual, expected in zip(parsed, variants, strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_a_large_array_is_shared_and_freed_with_its_module():
    array = np.ones(1000, "float32")
    module, alive = holding(array).clone(), weakref.ref(array)
    assert np.shares_memory(arrays_of(module)[0], array)
    del array, module
    gc.collect()
    assert alive() is None


def test_weights_with_one_hint_stay_distinct():
    module = holding(np.zeros(300), np.ones(300))
    first, second = module.attributes.values()
    assert first != second
    assert "dense_resource<w>" in print_module(module) and "<w_1>" in print_module(module)


def test_missing_data_says_how_to_print_it():
    module = parse_module(print_module(holding(np.ones(300))), "net.mlir")
    with pytest.raises(TenloomError, match=r"(?s)net.mlir:1:1: error: .*'w'.*--print-weights"):
        arrays_of(module)
