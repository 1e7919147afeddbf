"""An ATen graph becomes a Relay function: its placeholders the parameters, its nodes the body."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType

import numpy as np
import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import GraphModule, Node
from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import Rewriter

from ...dialects.relay import GlobalFunctionOp, Tensor, TupleOp, graph_functions
from ...dialects.state import STATE, Pair, as_attribute
from ...dialects.symbolic import Expr, fresh_name, symbol
from ...dialects.weights import tensor_attr
from ...runtime.errors import TenloomError
from ..importing.builder import Builder, builder
from ..importing.function import main_function
from ..importing.values import Value, constant
from .conditions import assert_conditions, conditions_of
from .converters import Datum
from .decompositions import decompositions
from .failures import explained
from .graph import check_support, convert_graph, unknown_nodes
from .sizes import Sizes, size_term, term_of
from .tensors import array_of, dtype_name

_SCALAR_DTYPES = {torch.SymInt: "int64", torch.SymFloat: "float64", torch.SymBool: "bool"}
_NO_CONSTANTS: Mapping[str, torch.Tensor] = MappingProxyType({})


def import_graph(
    graph: GraphModule,
    constants: Mapping[str, torch.Tensor] = _NO_CONSTANTS,
    conditions: Iterable[sympy.Basic] = (),
    kept: Collection[str] = (),
) -> ModuleOp:
    """The module whose `main` is a functional ATen graph, with `meta["val"]` on its nodes.

    The placeholders named in `constants` become weights, which share their tensors' memory.
    `main` takes the other placeholders that `is_parameter` accepts, in order. A symbolic number is
    a scalar of int64, float64 or bool, which is not read if it is the size of some tensor.
    `main` gives the outputs that are not None, with numbers as such scalars, in a tuple unless
    there is just one. It refuses sizes that break one of `conditions`. The placeholders in `kept`
    are to be kept between calls.
    """
    check_support(graph)
    placeholders = graph.graph.find_nodes(op="placeholder")
    nodes = [it for it in placeholders if it.name not in constants and is_parameter(it)]
    with Builder().active():
        builder().kept = set(kept)
        sizes = Sizes()
        inputs: dict[str, Datum] = {it.name: it.meta.get("val") for it in placeholders}
        inputs |= {name: constant(array_of(it), name=name) for name, it in constants.items()}
        inputs |= _parameters(nodes, sizes)
        assert_conditions(conditions, sizes)
        outputs = convert_graph(graph, [inputs[it.name] for it in placeholders], sizes)
        results = [_result(it) for it in outputs if it is not None]
        return ModuleOp([main_function([it.name for it in nodes], results)])


def is_parameter(placeholder: Node) -> bool:
    """Whether it is a tensor or a symbolic number. PyTorch has built any other into the graph."""
    return isinstance(placeholder.meta.get("val"), (torch.Tensor, *_SCALAR_DTYPES))


def _result(output: Datum) -> Value:
    if isinstance(output, Value):
        return output
    if not isinstance(output, Expr | int | float):
        raise TenloomError(f"an output of the model is {output!r}, not a tensor or a number")
    return constant(output)


def _parameters(nodes: list[Node], sizes: Sizes) -> dict[str, Datum]:
    """Add the parameters to the block, and define PyTorch's symbols by them."""
    examples = {node.name: node.meta["val"] for node in nodes}
    tensors = [it for it in examples.values() if isinstance(it, torch.Tensor)]
    named = _named_sizes([size for tensor in tensors for size in tensor.shape])
    parameters: dict[str, Datum] = {}
    for position, (name, example) in enumerate(examples.items()):
        if isinstance(example, torch.Tensor):
            shape = [named[it] if it in named else int(it) for it in map(size_term, example.shape)]
            tensor = Tensor(shape, dtype_name(example))
        else:
            tensor = Tensor((), _SCALAR_DTYPES[type(example)])
        parameters[name] = Value(tensor, builder().block.insert_arg(tensor.type, position), [name])
    sizes.known.update({term: size for term, size in named.items() if term.is_Symbol})
    for name, example in examples.items():
        if not isinstance(example, torch.Tensor):
            term, value = term_of(example), parameters[name]
            assert isinstance(value, Value)
            if term in sizes.known:
                parameters[name] = sizes.known[term]
            else:
                parameters[name] = sizes.matched_number(value, example)
    for term, size in named.items():
        _solve(term, size, sizes)
    return parameters


def _named_sizes(traced: list[int | torch.SymInt]) -> dict[sympy.Expr, Expr]:
    """A symbol for each size that is not fixed, with the name of its `Dim` if it has one."""
    named: dict[sympy.Expr, Expr] = {}
    for size in traced:
        term = size_term(size)
        if isinstance(size, torch.SymInt) and not term.is_Integer and term not in named:
            environment = size.node.shape_env
            sources = [it.name for it in environment.var_to_sources.get(term, ())]
            names = [environment.source_name_to_debug_name.get(it) for it in sources]
            hint = next(filter(None, names), str(term) if term.is_Symbol else "size")
            named[term] = symbol(fresh_name(hint, {*map(str, named.values())}))
    return named


def _solve(term: sympy.Expr, size: Expr, sizes: Sizes) -> None:
    """Define `n` by an axis of size `a * n + b`, if nothing else does."""
    offset, multiple = term.as_coeff_Add()
    factor, root = multiple.as_coeff_Mul()
    if sizes.is_unbound(root):
        sizes.known[root] = (size - int(offset)) // int(factor)
    elif any(map(sizes.is_unbound, term.free_symbols)):
        sizes.known[term] = size


def import_program(
    program: ExportedProgram, freeze_params: bool = True, keep_buffers: bool = False
) -> ModuleOp:
    """The module whose `main` is an exported program, and refuses sizes it was not traced for.

    Unless `freeze_params`, the tensors of `weights_of(program)` are its last parameters. With
    `keep_buffers`, the buffers that it changes are among those in any case, and are its state.
    """
    conditions, unfrozen = conditions_of(program), weights_of(program)
    if any(unknown_nodes(program.graph_module)):
        with explained("PyTorch cannot decompose the model"), torch.no_grad():
            program = program.run_decompositions(dict(decompositions()))
        conditions += conditions_of(program)
    changed, weights = _changed_buffers(program, keep_buffers), weights_of(program)
    passed = {*changed, *(() if freeze_params else unfrozen)}
    # The module must not change when the model is trained further.
    constants = {name: it.detach().clone() for name, it in weights.items() if name not in passed}
    graph = _with_last(program.graph_module, passed) if passed else program.graph_module
    module = import_graph(graph, constants, conditions, changed)
    if changed:
        _declare_buffers(graph_functions(module)[0], changed, weights)
    return module


def _declare_buffers(
    main: GlobalFunctionOp, paths: Mapping[str, str], weights: Mapping[str, torch.Tensor]
) -> None:
    """Make state of the buffers, whose next values PyTorch returns first, and here come last."""
    count, results = len(paths), main.returned.owner
    first = 0
    if isinstance(results, TupleOp):
        first = len(results.fields) - count
        rotated = TupleOp([*results.fields[count:], *results.fields[:count]])
        Rewriter.replace_op(results, rotated)
        main.set_result_type(rotated.result.type)
    main.set_names([paths.get(name, name) for name in main.names])
    pairs: list[Pair] = []
    for position, (name, path) in enumerate(paths.items(), first):
        array = array_of(weights[name])
        is_zero = not array.reshape(-1).view(np.uint8).any()
        pairs.append(Pair(path, position, None if is_zero else tensor_attr(array.copy(), name)))
    main.attributes[STATE] = as_attribute(pairs)


def _with_last(graph: GraphModule, names: Collection[str]) -> GraphModule:
    """A copy of `graph` in which the named placeholders follow the others."""
    graph = copy.copy(graph)
    graph.graph = copy.deepcopy(graph.graph)
    placeholders = graph.graph.find_nodes(op="placeholder")
    first_other = placeholders[-1].next if placeholders else None
    for node in placeholders:
        if first_other is not None and node.name in names:
            first_other.prepend(node)
    return graph


def weights_of(program: ExportedProgram) -> dict[str, torch.Tensor]:
    """The parameters, buffers and constant tensors of a program, by their placeholders' names."""
    kinds = (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)
    tensors = {**program.constants, **program.state_dict}
    specs = program.graph_signature.input_specs
    return {it.arg.name: tensors[str(it.target)] for it in specs if it.kind in kinds}


def _changed_buffers(program: ExportedProgram, are_kept: bool) -> dict[str, str]:
    """The path of each buffer that a call changes, by its placeholder. Other changes are errors."""
    signature = program.graph_signature
    changes = [it for it in signature.output_specs if it.kind.name.endswith("MUTATION")]
    buffers = [it for it in changes if it.kind == OutputKind.BUFFER_MUTATION]
    if refused := [str(it.target) for it in changes if not (are_kept and it in buffers)]:
        notes = ["if it is in training mode, call model.eval() first"]
        if buffers and not are_kept:
            notes.append("to keep its buffers between calls, pass state=True")
        raise TenloomError(
            f"the model changes {', '.join(refused)} in place, which a compiled model cannot",
            notes=notes,
        )
    placeholders = {path: name for name, path in signature.inputs_to_buffers.items()}
    return {placeholders[str(it.target)]: str(it.target) for it in buffers}
