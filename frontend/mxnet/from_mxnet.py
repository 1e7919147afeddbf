"""`from_mxnet`, which gives an imported model as TVM does: a module, and its parameters."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import import_module
from os import PathLike
from typing import Protocol, runtime_checkable

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ...dialects.relay import Tensor
from ...runtime.errors import TenloomError
from ...runtime.files import opened, read_text
from ...runtime.shapes import Shapes
from ..importing.builder import Builder
from ..importing.function import input_shape, main_function
from ..importing.values import Value
from ..ir.module import IRModule
from .converters import CONVERTERS, IGNORED
from .params import parse_params
from .symbol import VARIABLE, Node, parse_symbol


@runtime_checkable
class Symbol(Protocol):
    def tojson(self) -> str: ...


@runtime_checkable
class NDArray(Protocol):
    def asnumpy(self) -> np.ndarray: ...


class Parameter(Protocol):
    name: str

    def data(self) -> NDArray: ...


@runtime_checkable
class GluonBlock(Protocol):
    def collect_params(self) -> Mapping[str, Parameter]: ...
    def __call__(self, *inputs: Symbol) -> Symbol | Sequence[Symbol]: ...


File = str | PathLike[str]
Params = Mapping[str, NDArray | np.ndarray] | File


def from_mxnet(
    symbol: Symbol | GluonBlock | File,
    shape: Shapes | None = None,
    dtype: str | Mapping[str, str] = "float32",
    arg_params: Params | None = None,
    aux_params: Params | None = None,
) -> tuple[IRModule, dict[str, np.ndarray]]:
    """The Relay module for a symbol, a Gluon block or a `-symbol.json` file, and its parameters.

    `shape` maps the names of inputs to shapes, and `dtype` is one for all or a map like it.
    `arg_params` and `aux_params` are each arrays by name, or the path of a `.params` file.
    `main` takes the inputs, in the order of `shape`, and then the weights.
    """
    if not isinstance(shape, Mapping) or not shape:
        raise TenloomError("give the shape of each input by name, as in {'data': (1, 3, 224, 224)}")
    weights = _arrays(arg_params) | _arrays(aux_params)
    if isinstance(symbol, GluonBlock):
        symbol, own = _traced(symbol, list(shape))
        weights = own | weights
    nodes, outputs = _graph(symbol)
    _check_support(nodes)

    variables = {node.name: node for node in nodes if node.op == VARIABLE}
    weights = {name: weights[name] for name in variables if name in weights and name not in shape}
    if missing := [name for name in variables if name not in weights and name not in shape]:
        others = f", nor have {len(missing) - 1} more variables" if missing[1:] else ""
        message = f"'{missing[0]}' has neither a shape nor a value{others}"
        note = "give inputs in `shape`, and weights or the path of their file in `arg_params`"
        raise TenloomError(message, variables[missing[0]].location, [note])
    tensors = {name: _input(name, sizes, dtype) for name, sizes in shape.items()}
    tensors |= {name: Tensor(it.shape, it.dtype.name) for name, it in weights.items()}
    return IRModule(_module(nodes, outputs, tensors)), weights


def _arrays(params: Params | None) -> dict[str, np.ndarray]:
    if isinstance(params, str | PathLike):
        with opened(params) as file:
            return parse_params(file.read(), str(params))
    if not isinstance(params, Mapping | None):
        raise TenloomError(f"expected arrays by name or a path, not a {type(params).__name__}")
    return {
        name: it.asnumpy() if isinstance(it, NDArray) else np.asarray(it)
        for name, it in (params or {}).items()
    }


def _traced(block: GluonBlock, inputs: Sequence[str]) -> tuple[Symbol, dict[str, np.ndarray]]:
    symbols = import_module("mxnet").symbol
    try:
        weights = {it.name: it.data().asnumpy() for it in block.collect_params().values()}
        result = block(*map(symbols.var, inputs))
    except (RuntimeError, TypeError) as error:
        note = "it must be a HybridBlock that has been initialised and called once"
        raise TenloomError(f"cannot trace the Gluon block: {error}", notes=[note]) from error
    return result if isinstance(result, Symbol) else symbols.Group(result), weights


def _graph(symbol: Symbol | File) -> tuple[list[Node], list[Node]]:
    if isinstance(symbol, str | PathLike):
        return parse_symbol(read_text(symbol), str(symbol))
    if not isinstance(symbol, Symbol):
        kind = type(symbol).__name__
        raise TenloomError(f"expected an MXNet symbol, a Gluon block or a path, not a {kind}")
    return parse_symbol(symbol.tojson(), "<mxnet symbol>")


def _check_support(nodes: Sequence[Node]) -> None:
    if unknown := [node for node in nodes if node.op != VARIABLE and node.op not in CONVERTERS]:
        counts = Counter(node.op for node in unknown)
        listed = ", ".join(f"{op} ({count})" for op, count in counts.items())
        notes = [f"the supported ones are {', '.join(CONVERTERS)}"]
        raise TenloomError(f"operators are not supported: {listed}", unknown[0].location, notes)


def _input(name: str, sizes: Sequence[int], dtype: str | Mapping[str, str]) -> Tensor:
    stated = dtype.get(name, "float32") if isinstance(dtype, Mapping) else dtype
    return Tensor(input_shape(name, sizes), stated)


def _module(
    nodes: Sequence[Node], outputs: Sequence[Node], tensors: Mapping[str, Tensor]
) -> ModuleOp:
    with Builder().active() as builder:
        variables = {
            name: Value(tensor, builder.block.insert_arg(tensor.type, position))
            for position, (name, tensor) in enumerate(tensors.items())
        }
        values = {node: variables[node.name] for node in nodes if node.op == VARIABLE}
        for node in (it for it in nodes if it.op != VARIABLE):
            builder.location = node.location
            try:
                values[node] = _convert(node, [values[it] for it in node.inputs])
            except TenloomError as error:
                error.location = node.location
                raise
        return ModuleOp([main_function(list(tensors), [values[it] for it in outputs])])


def _convert(node: Node, inputs: Sequence[Value]) -> Value:
    converter = CONVERTERS[node.op]
    attributes = {name: it for name, it in node.attributes.items() if name not in IGNORED}
    if unknown := attributes.keys() - inspect.signature(converter).parameters.keys():
        raise TenloomError(f"the attribute '{min(unknown)}' is not supported")
    try:
        return converter(*inputs, **attributes)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        message = f"the inputs and attributes are not valid for {node.op}"
        raise TenloomError(message, notes=[str(error)]) from error
