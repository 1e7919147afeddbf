"""Damaged files, of the formats that tenloom reads itself. Each is accepted or gets an error."""

import functools
import io
import random
import re
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import tenloom
from tenloom import TenloomError, relay
from tenloom.frontend.mxnet.params import parse_params
from tenloom.runtime.simulator import Simulator

from ..frontend.relay.test_text import PROGRAM
from .programs import Graph
from .trial import Trial

ROOT = Path(__file__).parents[2]
MXNET = ROOT / "tests/frontend/mxnet/sample"
TOKEN = re.compile(r'"[^"\n]*"|[%@.]?\w+|->|\s+|\S')
NUMBERS = ["0", "-1", "65", str(2**31), str(2**63), "9" * 20, "9" * 5000, "1e999", "1.5", "0x"]
STRINGS = [f'"{it}"' for it in ("", "é", "None", "()", "(0, 0)", "(-1, 2, 3)", "n // 0", *NUMBERS)]
VALUES = ["[]", "{}", "null", "true", "7"]
OTHERS = ["?", "é", "\0", '"', "()", "(" * 2000, "[" * 2000, *VALUES]
WORDS = [0, 1, 2, 65, 2**31 - 1, 2**31, 2**32 - 1]


def damaged_text(text, steps):
    """Most edits put a token in the place of one of its sort, and so get past the syntax."""

    def sort(token):
        return "number" if token[0].isdigit() else "word" if token[0].isalpha() else token[0]

    tokens = TOKEN.findall(text)
    for chance in map(random.Random, steps[:2]):
        if chance.random() < 0.25:
            at, other = (
                chance.randrange(len(tokens)),
                chance.choice(chance.choice([tokens, OTHERS])),
            )
            tokens[at] = chance.choice([" ", other, f"{other} {tokens[at]}"])
            continue
        at = chance.choice([at for at, it in enumerate(tokens) if re.search(r"\w", it)])
        similar = [it for it in tokens if sort(it) == sort(tokens[at])]
        awkward = {"number": NUMBERS, '"': STRINGS + VALUES}.get(sort(tokens[at]), similar)
        tokens[at] = chance.choice(chance.choice([similar, awkward]))
    return "".join(tokens)


def damaged_bytes(content, steps):
    content = bytearray(content)
    for chance in map(random.Random, steps):
        at = chance.randrange(len(content))
        word = chance.choice(WORDS).to_bytes(4, "little")
        edits = [(1, chance.randbytes(1)), (4, word), (4, word), (4, b"\0")]
        length, replacement = chance.choice(edits)
        content[at : at + length] = replacement
    return bytes(content)


def graph(seed):
    return Graph(seed).build(Trial.draw("graph", seed))


@functools.cache
def relay_samples():
    files = [path.read_text() for path in sorted(ROOT.glob("lit/**/*.relay"))]
    parts = [re.sub(r"//.*", "", part) for text in files for part in text.split("// -----")]
    return [PROGRAM, *filter(str.strip, parts), *(str(graph(seed)) for seed in range(20))]


def check_relay_text(trial, shown):
    shown.append(
        text := damaged_text(random.Random(trial.seed).choice(relay_samples()), trial.steps)
    )
    try:
        module = tenloom.parse(text, "fuzz.relay")
    except TenloomError as error:
        assert error.location is not None, error
    else:
        tenloom.parse(str(module), "printed.relay")


def check_mxnet_files(trial, shown):
    text = (MXNET / "sample-symbol.json").read_text()
    content = (MXNET / "sample-0000.params").read_bytes()
    if trial.seed % 4:
        shown.append(text := damaged_text(text, trial.steps))
    else:
        content = damaged_bytes(content, trial.steps)
    with suppress(TenloomError):
        symbol, weights = SimpleNamespace(tojson=lambda: text), parse_params(content, "fuzz.params")
        relay.frontend.from_mxnet(symbol, {"data": (2, 2, 6, 7)}, arg_params=weights)


@functools.cache
def ptx_sample(seed):
    """The first of a model's modules."""
    listing = tenloom.compile(graph(seed), "cuda").get_source("ptx")
    return ".version" + re.sub(r"//.*", "", listing).split(".version")[1]


def check_ptx(trial, shown):
    shown.append(text := damaged_text(ptx_sample(trial.seed % 8), trial.steps))
    with suppress(TenloomError):
        Simulator().load(text)


def check_saved_model(trial, shown):
    """The checksum is made right again, as it would otherwise catch every change."""
    content = random.Random(trial.seed).choice(sorted(ROOT.glob("tests/**/*.tlm"))).read_bytes()
    if trial.seed % 3:
        original, stream = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO(content)
        shown.append(manifest := damaged_text(original.read("manifest.json").decode(), trial.steps))
        with zipfile.ZipFile(stream, "a") as archive:
            archive.filelist.remove(archive.NameToInfo.pop("manifest.json"))
            archive.writestr("manifest.json", manifest)
        content = stream.getvalue()
    else:
        content = damaged_bytes(content, trial.steps)
    checksum = zlib.crc32(zlib.crc32(content[:-8]).to_bytes(4, "little"))
    with tempfile.NamedTemporaryFile(suffix=".tlm") as file, suppress(TenloomError):
        file.write(content[:-8] + b"%08x" % checksum)
        file.flush()
        repr(tenloom.load(file.name))
