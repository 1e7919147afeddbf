"""The table of converters, against ONNX's schemas and the manual."""

import runpy
from pathlib import Path

import onnx
import pytest

from tenloom.frontend.onnx.converters import CONVERTERS

DOCS = Path(__file__).parents[3] / "docs"

pytestmark = pytest.mark.skipif(
    not onnx.__version__.startswith("1.24."), reason="each release of ONNX has other operators"
)


def test_the_manual_lists_the_operators():
    section = runpy.run_path(str(DOCS / "generate_onnx_table.py"))["section"]()
    assert (DOCS / "onnx.md").read_text(encoding="utf-8").endswith(section)


def test_an_operator_with_a_function_body_has_no_converter():
    doubled = {
        name
        for name, converter in CONVERTERS.items()
        if not converter.schema and onnx.defs.get_schema(name).all_function_opset_versions
    }
    assert doubled == {
        "Attention",
        "Bernoulli",
        "Clip",
        "GroupNormalization",
        "LayerNormalization",
        "LogSoftmax",
        "Range",
        "Softmax",
        "Softplus",
    }
