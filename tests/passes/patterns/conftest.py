import pytest

from tenloom.dialects import dataflow, relay
from tenloom.dialects.text import parse_module, print_module, verify


class Graph:
    """A function of %x, %y and %z, whose values are attributes by name."""

    def __init__(self, body, type_="tensor<4x4xf32>", in_block=True):
        *lines, result = (line.strip() for line in body.strip().splitlines())
        params = ", ".join(f"%{name}: {type_}" for name in "xyz")
        if in_block:
            outputs = result.split(", ")
            results = ", ".join(f"%out{index}" for index in range(len(outputs)))
            lines = [f"{results} = dataflow.block {{", *lines, f"dataflow.output {result}", "}"]
            lines += [f"%outs = relay.tuple({results})"] * (len(outputs) > 1)
            result = "%outs" if len(outputs) > 1 else "%out0"
        kind = "dataflow.func" if in_block else "relay.func impure"
        text = "\n".join([f"{kind} @main({params}) {{", *lines, f"relay.return {result}", "}"])
        self.module = parse_module(text, "graph.mlir")
        (self.function,) = relay.graph_functions(self.module)

    @property
    def block(self):
        return next(op for op in self.function.walk() if isinstance(op, dataflow.BlockOp))

    def __getattr__(self, name):
        values = [*self.function.params, *(it for op in self.function.walk() for it in op.results)]
        return next(value for value in values if value.name_hint == name)

    def op_names(self):
        """The operators and calls, in order, once the module has been verified."""
        verify(self.module)
        parse_module(print_module(self.module))
        skipped = ("func", "block", "output", "return")
        names = (op.name.partition(".")[2] for op in self.function.walk())
        return [name for name in names if name not in skipped]


@pytest.fixture
def graph():
    return Graph
