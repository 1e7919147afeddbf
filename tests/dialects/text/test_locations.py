import sys

import pytest
from xdsl.dialects import arith
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern

from tenloom import TenloomError
from tenloom.dialects.text import (
    KeepLocations,
    locate_at_caller,
    location_of,
    parse_module,
    print_module,
)

TEXT = """func.func @f(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  func.return %y : i32
}
"""


def positions(module):
    return {op.name: str(location_of(op)) for op in module.walk()}


def test_a_location_survives_cloning_and_is_not_printed():
    module = parse_module(TEXT, "f.mlir").clone()
    assert positions(module)["arith.addi"] == "f.mlir:2:8"
    assert "f.mlir" not in print_module(module)
    assert 'loc("f.mlir":2:8)' in print_module(module, locations=True)


def test_a_rewrite_inherits_the_location():
    class AddToMultiply(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            if isinstance(op, arith.AddiOp):
                rewriter.replace(op, arith.MuliOp(op.lhs, op.rhs))

    module = parse_module(TEXT, "f.mlir")
    PatternRewriteWalker(KeepLocations(AddToMultiply())).rewrite_module(module)
    assert positions(module)["arith.muli"] == "f.mlir:2:8"


def test_a_builder_records_the_python_line():
    op, line = locate_at_caller(arith.ConstantOp.from_int_and_width(1, 8)), sys._getframe().f_lineno
    assert (location_of(op).file, location_of(op).line) == (__file__, line)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("{\n", "{ // 加法\n").rstrip(),
    ],
)
def test_an_error_quotes_its_line_however_the_file_was_saved(save):
    with pytest.raises(TenloomError) as error:
        parse_module(
            save(TEXT.replace("  %y = arith.addi %x, %x", "\t%y = arith.addi %x, %q")), "f"
        )
    assert str(error.value).split("\n") == [
        "f:2:22: error: use of undefined value '%q'",
        "\t%y = arith.addi %x, %q : i32",
        "\t" + " " * 20 + "^",
    ]
