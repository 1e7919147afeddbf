import re
from pathlib import Path

from tenloom.dialects.relay import OPERATORS

FOLDER = Path(__file__).parents[3] / "lit/dialects/relay/operators"


def test_lit_has_the_syntax_and_an_error_of_each_operator():
    text = "".join(file.read_text() for file in FOLDER.iterdir())
    ours = {op.name for op in OPERATORS.values() if op.__module__.startswith("tenloom.")}
    assert ours <= set(re.findall(r"CHECK-NEXT\S* (relay[\w.]+)\(", text))
    assert ours <= set(re.findall(r"expected-error .*\n.*?= (relay[\w.]+)\(", text))
