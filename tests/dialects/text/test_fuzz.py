"""Damaged op syntax either parses or gives a located error, and what parses prints back."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tenloom import TenloomError
from tenloom.dialects.text import parse_module, print_module

LIT = Path(__file__).parents[3] / "lit"
TOKEN = re.compile(r'"[^"\n]*"|[%@^!#]?[\w.]+|->|\S')
AWKWARD = ["0", "-1", "9" * 20, "1.5", "?", "*", '""', '"', "[]", "{}", "()", "index", "i7", "é"]


def samples():
    """The tokens of each small part of the lit tests, in custom and in generic form."""
    for path in sorted(LIT.glob("**/*.mlir")):
        for part in path.read_text(encoding="utf-8").split("// -----"):
            code = re.sub(r"//.*", "", part)
            for text in dict.fromkeys([code, *re.split(r"(?m)^(?=\w+\.\w+ .*@)", code)]):
                if 0 < len(text.strip()) < 1200:
                    yield TOKEN.findall(text)
                    with suppress(TenloomError):
                        yield TOKEN.findall(print_module(parse_module(text), generic=True))


@pytest.fixture(scope="module")
def corpus():
    return list(samples())


def damaged(corpus, random):
    tokens = list(random.choice(corpus))
    for _ in range(random.choice([1, 1, 2, 3])):
        at = random.randrange(len(tokens))
        similar = [token for token in random.choice(corpus) + tokens if token[0] == tokens[at][0]]
        donor = random.choice([similar, similar, tokens, AWKWARD])
        edit = random.choice([[], [random.choice(donor)], [random.choice(donor), tokens[at]]])
        tokens[at : at + 1] = edit if len(tokens) > 1 else tokens
    return " ".join(tokens)


def check(text):
    try:
        module = parse_module(text, "fuzz.mlir")
    except TenloomError as error:
        assert error.location is not None, error
        return
    for generic in (False, True):
        parse_module(print_module(module, generic=generic, weights=True))


def fuzz(corpus, **options):
    @settings(deadline=None, database=None, suppress_health_check=list(HealthCheck), **options)
    @given(st.randoms(use_true_random=True).map(lambda random: damaged(corpus, random)))
    def run(text):
        check(text)

    run()


def test_a_seeded_sample(corpus):
    fuzz(corpus, max_examples=300, derandomize=True)


@pytest.mark.slow
def test_for_minutes(corpus):
    fuzz(corpus, max_examples=200_000)
