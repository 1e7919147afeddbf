"""Rewriting a chain of multiply-adds: against TVM, at ten times the size, and with idle rules.

Both sides run the same `rewrite_call` program. TVM lives in an environment of its own:

    python -m venv tvm && tvm/bin/pip install 'apache-tvm==0.27.*' apache-tvm-ffi==0.1.14.post1
    python benchmarks/pattern_rewriting.py --tvm-python tvm/bin/python
"""

from __future__ import annotations

import argparse
import gc
import importlib
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

TYPE = ((16,), "float32")


def chain(relax: Any, op_count: int) -> Any:
    """A function of `op_count` ops, which are a multiply and an add in turn."""
    x, w, b = (relax.Var(name, tensor_type(relax)) for name in "xwb")
    builder = relax.BlockBuilder()
    with builder.function("main", [x, w, b]):
        with builder.dataflow():
            value = x
            for _ in range(op_count // 2):
                value = builder.emit(relax.op.add(builder.emit(relax.op.multiply(value, w)), b))
            value = builder.emit_output(value)
        builder.emit_func_output(value)
    return builder.get()["main"]


def tensor_type(relax: Any) -> Any:
    """TVM has renamed this class since the release whose names tenloom follows."""
    return (getattr(relax, "TensorStructInfo", None) or relax.TensorType)(*TYPE)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def time_rewrite_call(package: str, op_count: int) -> float:
    """The seconds that `package` takes to make each multiply and add one call."""
    relax, dpl = (importlib.import_module(f"{package}.{it}") for it in ("relax", "relax.dpl"))
    function, result_type = chain(relax, op_count), tensor_type(relax)
    operands = [dpl.wildcard() for _ in range(3)]
    pattern = dpl.is_op("relax.add")(dpl.is_op("relax.multiply")(*operands[:2]), operands[2])

    def fuse(_: Any, found: Any) -> Any:
        return relax.call_dps_packed("fma", [found[it] for it in operands], result_type)

    seconds, rewritten = timed(lambda: dpl.rewrite_call(pattern, fuse, function))
    values = [binding.value for binding in rewritten.body.blocks[0].bindings]
    names = [value.op.name for value in values if isinstance(value, relax.Call)]
    assert names == ["relax.call_dps_packed"] * (op_count // 2)
    return seconds


def time_idle_rules(rule_count: int, op_count: int) -> float:
    """The seconds to try rules that share the chain's root ops, and fail at an operand."""
    from tenloom import relax
    from tenloom.dialects.relay import OPERATORS
    from tenloom.passes.patterns import RuleSet, is_op, rule, wildcard

    absent = [name for name in OPERATORS if name not in ("add", "multiply")][:rule_count]
    patterns = [
        is_op("add")(is_op("multiply")(is_op(it)(None), wildcard()), wildcard()) for it in absent
    ]
    rules = RuleSet(rule(pattern)(lambda: None) for pattern in patterns)
    function = chain(relax, op_count)
    return min(timed(lambda: rules.apply(function.op))[0] for _ in range(5))


def in_new_process(python: str, package: str, op_count: int, turns: int) -> float:
    command = [python, __file__, "--worker", package, "--ops", str(op_count)]
    return min(float(subprocess.check_output(command, text=True)) for _ in range(turns))


def report(args: argparse.Namespace) -> None:
    from harness import format_time, hardware, markdown

    def row(work: str, seconds: float, against: str, other: float, target: float) -> list[str]:
        verdict = f"{target}, {'met' if seconds / other <= target else 'missed'}"
        compared = f"{against} {format_time(other)}"
        return [work, format_time(seconds), compared, f"{seconds / other:.2f}", verdict]

    count, rows = args.ops, []
    ours = in_new_process(sys.executable, "tenloom", count, args.turns)
    if args.tvm_python:
        theirs = in_new_process(args.tvm_python, "tvm", count, args.turns)
        rows.append(row(f"Rewrite {count:,} ops", ours, "TVM", theirs, 0.25))
    larger = in_new_process(sys.executable, "tenloom", count * 10, args.turns)
    rows.append(row(f"Rewrite {count * 10:,} ops", larger, f"{count:,} ops", ours, 12))
    many, one = (time_idle_rules(rules, count) for rules in (50, 1))
    rows.append(row("50 rules that do not apply", many, "1 rule", one, 2))
    print(f"{hardware()}\n\n{markdown(['Work', 'tenloom', 'Against', 'Ratio', 'Target'], rows)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tvm-python", metavar="PATH", help="a Python that has apache-tvm")
    parser.add_argument("--ops", type=int, default=10_000, help="the length of the chain")
    parser.add_argument("--turns", type=int, default=3, help="take the best of this many runs")
    parser.add_argument("--worker", metavar="PACKAGE", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        print(time_rewrite_call(args.worker, args.ops))
    else:
        report(args)


if __name__ == "__main__":
    main()
