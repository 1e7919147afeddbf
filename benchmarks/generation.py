"""Generating text with SmolLM2-135M-Instruct against llama.cpp: time, perplexity, size and memory.

`llama_peer.py` says how to build the peer. Both sides' files are kept beside the model zoo's, ours
until the compiler changes. The rows for Haswell have our own float32 for it as their peer.

A token is timed after a prompt of 128. Perplexity is taken a token at a time, on most of Lincoln's
second inaugural address. Memory is the peak of a new process that reads that prompt and then
generates 64 tokens, with room for 512.
"""

import dataclasses
import functools
import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import Case, Row, arguments, measure, show
from model_zoo import cached

import tenloom
from tenloom.driver.identity import compiler_identity
from tenloom.passes.target import Target

HERE = Path(__file__).parent
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT, LONG = 128, 4096
PEER_KINDS = {"float32": "F32", "bfloat16": "BF16", "int8": "Q8_0", "int4": "Q4_0"}
TOKEN_TARGETS = {"float32": 1.0, "bfloat16": None, "int8": 0.8, "int4": 0.8}

GENERATE = """
import re, sys
import numpy as np
{make_state}
tokens = np.arange(128)[None]
for _ in range(65):
    tokens = state(tokens).argmax(axis=1, keepdims=True)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
OUR_STATE = "import tenloom; state = tenloom.load(sys.argv[1]).new_state(512)"
PEER_STATE = "import llama_peer; state = llama_peer.State(sys.argv[1], 512, 2)"


@functools.cache
def language_model():
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")


@functools.cache
def imported():
    sys.path.append(str(HERE.parent / "examples"))
    from chat import import_with_cache

    return import_with_cache(language_model())


def our_file(precision, target):
    def write(path):
        for stale in path.parent.parent.glob(f"{stem}-*.tlm"):
            stale.unlink()
        tenloom.compile(imported(), target, precision=precision).save(path, source=False)

    stem = f"smollm2-{precision}-{hashlib.sha256(target.encode()).hexdigest()[:4]}"
    return cached(f"{stem}-{compiler_identity()[:12]}", write, ".tlm")


def peer_file(kind):
    import llama_peer

    def write(path):
        if kind == "F32":
            llama_peer.write_float32(language_model(), path)
        else:
            llama_peer.write_quantized(peer_file("F32"), kind, path)

    return cached(f"smollm2-{kind}", write, ".gguf")


class Sides:
    """A state of ours and one of the peer's, for each precision."""

    def __init__(self, target):
        self.target, self.has_llama = target or "llvm", target is None
        self.of = functools.cache(self._open)

    def _open(self, precision):
        ours = tenloom.load(our_file(precision, self.target)).new_state()
        if not self.has_llama:
            return ours, "our float32", tenloom.load(our_file("float32", self.target)).new_state()
        from llama_peer import State

        kind, capacity = PEER_KINDS[precision], LONG + 256 if precision == "float32" else 1024
        return ours, f"llama.cpp {kind}", State(peer_file(kind), capacity, 2)

    def case(self, name, precision, threads, held, new, at_most):
        """Both sides take the tokens `new`, after the first `held` that they have."""
        ours, peer_name, peer = self.of(precision)
        if self.has_llama:
            peer.set_num_threads(threads)

        def step(state):
            state.truncate(held)
            return state(new)

        # The peer's cache is float16, and narrow weights differ. Perplexity judges those.
        tolerance = 1e-2 if precision == "float32" else None
        peers = {peer_name: lambda: step(peer)}
        at_most = at_most if self.has_llama else None
        return Case(name, lambda: step(ours), peers, at_most, tolerance=tolerance)

    def read(self, precision, tokens):
        """Have both sides hold just `tokens`."""
        for state in self.of(precision)[::2]:
            state.truncate(0)
            for start in range(0, tokens.size, 512):
                state(tokens[:, start : start + 512])


def short_cases(sides, tokens, threads):
    prompt, token = tokens[:, :PROMPT], tokens[:, PROMPT : PROMPT + 1]
    for precision, at_most in TOKEN_TARGETS.items():
        sides.read(precision, prompt)
        yield sides.case(f"A token, {precision}", precision, threads, PROMPT, token, at_most)
    yield sides.case(f"A prompt of {PROMPT}, int4", "int4", threads, 0, prompt, 0.6)


def haswell_cases(sides, tokens, threads):
    for case in short_cases(sides, tokens, threads):
        if "float32" not in case.name:
            yield dataclasses.replace(case, name=f"{case.name}, for Haswell")


def long_rows(sides, tokens, thread_counts, turns):
    def cases(threads):
        name = f"A token after {LONG:,}, float32"
        yield sides.case(name, "float32", threads, LONG, tokens[:, :1], None)

    sides.read("float32", np.resize(tokens, (1, LONG)))
    return [row for threads in thread_counts for row in measure(cases, threads, turns)]


def perplexity(state, tokens):
    state.truncate(0)
    losses = []
    for position in range(tokens.size - 1):
        logits = state(tokens[:, position : position + 1])[0].astype("float64")
        losses.append(np.log(np.exp(logits).sum()) - logits[tokens[0, position + 1]])
    return float(np.exp(np.mean(losses)))


def peak_megabytes(make_state, path):
    command = [sys.executable, "-c", GENERATE.format(make_state=make_state), path]
    return int(subprocess.check_output(command, cwd=HERE)) * 1024 / 1e6


def quality_rows(sides, tokens):
    def row(precision, measure, ours, peer, at_most=None):
        amounts = {"tenloom": ours, f"llama.cpp {PEER_KINDS[precision]}": peer}
        unit = "" if measure == "Perplexity" else "MB"
        return Row(f"{measure}, {precision}", 0, amounts, at_most and at_most / peer, unit=unit)

    exact = None
    for precision, kind in PEER_KINDS.items():
        ours, peer = (perplexity(it, tokens) for it in sides.of(precision)[::2])
        limit = exact and (peer if precision == "int4" else 1.01 * exact)
        exact = exact or ours
        yield row(precision, "Perplexity", ours, peer, limit)
        files = our_file(precision, sides.target), peer_file(kind)
        ours, peer = (it.stat().st_size / 1e6 for it in files)
        yield row(precision, "File", ours, peer, 1.1 * peer if precision == "int4" else None)
        ours, peer = map(peak_megabytes, (OUR_STATE, PEER_STATE), files)
        yield row(precision, "Memory", ours, peer, peer + 60 if precision == "int4" else None)


def main():
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    parser = arguments(__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=11, help="how often each side is timed")
    parts = ["short", "long", "haswell", "quality"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
    tokens = np.array([tokenizer.encode((HERE / "second_inaugural.txt").read_text()).ids])

    sides, rows = Sides(None), []
    if "short" in args.parts:
        cases = functools.partial(short_cases, sides, tokens)
        rows += [row for threads in args.threads for row in measure(cases, threads, args.turns)]
    if "long" in args.parts:
        rows += long_rows(sides, tokens, args.threads, args.turns)
    if "haswell" in args.parts and "avx2" in Target.parse("llvm").features:
        cases = functools.partial(haswell_cases, Sides("llvm -mcpu=haswell"), tokens)
        rows += [row for threads in args.threads for row in measure(cases, threads, args.turns)]
    if "quality" in args.parts:
        rows += quality_rows(sides, tokens)
    show(rows, args)


if __name__ == "__main__":
    main()
