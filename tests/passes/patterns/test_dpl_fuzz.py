"""Mutated pattern files either work or give a located error."""

import random
import re
from pathlib import Path

import pytest

from tenloom import TenloomError
from tenloom.dialects.text import make_context, parse_module, print_module, verify
from tenloom.passes.patterns.apply_dpl import ApplyDplPass

LIT = Path(__file__).parents[3] / "lit"
EXTRAS = ["", "...", "?", "-1", "1.5", "none", '""', "[]", "99999999999999999999", "%x", "{", "@f"]


def samples():
    for name in (
        "dialects/dpl/ops.mlir",
        "passes/patterns/rewrite.mlir",
        "passes/patterns/report.mlir",
    ):
        for chunk in (LIT / name).read_text().split("// -----"):
            if "@swap" not in chunk:
                yield re.findall(r'"[^"]*"|[%@]?[\w.]+|\s+|.', re.sub(r"//.*", "", chunk))


def mutated(rng, tokens):
    tokens = list(tokens)
    end = next((at for at, it in enumerate(tokens) if it.endswith(".func")), len(tokens))
    places = [at for at in range(end) if tokens[at].strip()]
    at = rng.choice(places)
    alike = [tokens[it] for it in places if tokens[it][0] == tokens[at][0]]
    tokens[at] = rng.choice(rng.choice([alike, alike, EXTRAS]))
    return "".join(tokens)


@pytest.mark.parametrize("count", [150, pytest.param(5000, marks=pytest.mark.slow)])
def test_mutated_patterns(count):
    rng, sources, ctx, applied = random.Random(count), list(samples()), make_context(), 0
    for _ in range(count):
        text = mutated(rng, rng.choice(sources))
        mode = rng.choice(["rewrite", "rewrite", "explain", "partition"])
        try:
            module = parse_module(text, "fuzz.mlir", ctx)
            printed = print_module(module)
            ApplyDplPass(mode=mode).apply(ctx, module)
        except TenloomError as error:
            assert error.location is not None and error.location.file == "fuzz.mlir", text
            continue
        assert print_module(parse_module(printed, ctx=ctx)) == printed, text
        verify(module)
        applied += 1
    assert applied
