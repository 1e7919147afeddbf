"""Run random trials for a given time, and shrink those that fail: `python -m tests.fuzz`."""

import argparse
import faulthandler
import gc
import itertools
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import tenloom

from .kinds import KINDS
from .trial import Trial, attempt, shrink


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of: {', '.join(KINDS)}")
    parser.add_argument("--seconds", type=float, default=60, help="0 runs one trial")
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    parser.add_argument("--gpu", action="store_true", help="run every program on a real GPU")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"unknown kinds: {', '.join(unknown)}")
    turns = [kind for kind in options.kinds or KINDS for _ in range(KINDS[kind][1])]
    deadline, runs, failures = time.monotonic() + options.seconds, Counter(), Counter()
    faulthandler.enable()
    gc.freeze()
    with tempfile.TemporaryDirectory() as cache, suppress(KeyboardInterrupt):
        tenloom.set_cache_dir(cache)
        for seed, kind in enumerate(itertools.cycle(turns), options.seed):
            # If native code crashes, this line is what is left.
            print(f"{kind} --seed {seed}".ljust(40), end="\r", file=sys.stderr, flush=True)
            check, trial = KINDS[kind][0], Trial.draw(kind, seed)
            trial = replace(trial, target="cuda") if options.gpu else trial
            failure = attempt(check, trial, options.gpu)
            runs[kind] += 1
            if failure:
                failures[kind] += 1
                small = shrink(check, failure, options.gpu)
                where = " --gpu" if options.gpu else ""
                print(f"FAILED: {parser.prog} {kind} --seed {seed} --seconds 0{where}")
                print(f"{small.cause}, shrunk to {small.trial}\n{small.report}", flush=True)
            if time.monotonic() >= deadline:
                break
    for kind, count in runs.items():
        print(f"{kind}: {count} trials, {failures[kind]} failed".ljust(40))
    return int(failures.total() > 0)


sys.exit(main())
