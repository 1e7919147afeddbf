"""Attention's share of the machine's peak, and its time beside PyTorch's fused kernel.

The peak is that of a loop of multiply-adds, or for one query that of a product which only streams
as many bytes as the cache holds. Each is timed in turn with attention. Work that a causal mask
hides is not counted.
"""

from __future__ import annotations

import argparse
import math
from functools import partial

import torch
from harness import OURS, Case, check, format_time, hardware, interleave, markdown
from single_operators import at_peak, compiled, random, streaming

import tenloom
from tenloom import relay

SHAPES = {
    # Heads of keys, heads of queries for each, queries, keys, features, and whether it is causal.
    "whisper-tiny, 1,500 positions": (6, 1, 1500, 1500, 64, False),
    "128 features, 1,024 positions": (4, 1, 1024, 1024, 128, False),
    "SmolLM2, 2,048 positions, causal": (3, 3, 2048, 2048, 64, True),
    "MiniLM, 128 positions": (12, 1, 128, 128, 32, False),
    "SmolLM2's 30 layers, one query, 4,096 keys": (90, 3, 1, 4096, 64, False),
}


def row(name: str, threads: int, turns: int) -> list[object]:
    heads, group, queries, keys, features, is_causal = SHAPES[name]
    query = random(heads, group, queries, features)
    key, value = (random(heads, 1, keys, features) for _ in range(2))
    attention = partial(relay.nn.attention, causal="top_left" if is_causal else None)
    fused = partial(torch.nn.functional.scaled_dot_product_attention, enable_gqa=True)
    peer = partial(fused, *map(torch.from_numpy, (query, key, value)), is_causal=is_causal)
    case = Case(name, compiled(attention, query, key, value), {"PyTorch": peer})
    check(case)

    work = 4 * math.prod(query.shape) * ((keys + 1) / 2 if is_causal else keys)
    if queries == 1:
        peak, scale = streaming(key.size + value.size), 1.0
    else:
        peak, scale = at_peak(work)
    ours, theirs, best = interleave(
        {OURS: case.ours, "PyTorch": peer, "peak": peak}, turns
    ).values()
    rate = (
        f"{2 * key.nbytes / ours / 1e9:.0f} GB/s"
        if queries == 1
        else f"{work / ours / 1e9:.0f} GFLOP/s"
    )
    return [
        name,
        threads,
        format_time(ours),
        rate,
        f"{best * scale / ours:.0%}",
        f"{ours / theirs:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=5, help="how often each side is timed")
    args, rows = parser.parse_args(), []
    for threads in args.threads:
        tenloom.set_num_threads(threads)
        torch.set_num_threads(threads)
        rows += [row(name, threads, args.turns) for name in SHAPES]
    header = ["Work", "Threads", "tenloom", "Rate", "Of the peak", "Over PyTorch's time"]
    print(f"{hardware()}\n\n{markdown(header, rows)}")


if __name__ == "__main__":
    main()
