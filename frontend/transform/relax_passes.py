"""The passes of Relax's usual pipeline, under their names in `relax.transform`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike
from xdsl.dialects.builtin import StringAttr

from ...dialects import dataflow, relay
from ...dialects.relay.attributes import decode, encode
from ...dialects.text import verify
from ...passes.graph.group_kernels import GroupKernels
from ...passes.graph.simplify_shapes import item_of_tuple
from ...passes.patterns import RuleSet
from ...passes.patterns.subjects import full_op_name
from ...passes.relay.bind import bind_params, bind_sizes
from ...passes.relay.sizes import symbols_bound_by
from ...runtime.callers import as_dict, as_list, misuse, require_function, unexpected
from ...runtime.errors import TenloomError
from ..ir.block_builder import BlockBuilder
from ..ir.expr_functor import PyExprMutator
from ..ir.module import IRModule
from ..relax.expr import Call, Constant, Expr, Var, wrap_variable
from ..relax.function import DataflowBlock, Function
from ..relax.params import NUM_INPUT
from ..relax.sizes import as_size
from ..relay.expr import Op
from . import relay as graph_passes
from .passes import BasePass, Pass
from .python_passes import PassDecorator, module_pass, on_each

Legalizer = Callable[[BlockBuilder, Call], Expr]


def LegalizeOps(customize_legalize_map: Mapping[str, Legalizer] | None = None) -> BasePass:
    """Replace each operator by a `call_tir`: by the function given for its name, or by default."""
    default = Pass("relay-to-dataflow,legalize-ops", opt_level=0, name="LegalizeOps")
    if not customize_legalize_map:
        return default
    given = as_dict(customize_legalize_map, "functions")
    custom = {Op(full_op_name(name)): function for name, function in given.items()}
    for function in custom.values():
        require_function(function, "a legalisation")

    class Legalize(PyExprMutator):
        def visit_call_(self, op: Any) -> Expr:
            call = self.visit_expr_post_order(op)
            return custom[call.op](self.builder_, call) if call.op in custom else call

    def legalize(mod: IRModule, _: object) -> IRModule:
        mutator = Legalize(mod)
        for name, function in mod.functions_items():
            if isinstance(function, Function):
                mutator.builder_.update_func(name, mutator.visit_expr(function))
        return default._run(mutator.builder_.get())

    return module_pass(legalize, opt_level=0, name="LegalizeOps")


def AnnotateTIROpPattern() -> Pass:
    """Mark each kernel with how it can fuse, which lets `FuseOps` group its calls."""
    return Pass("annotate-kernels", name="AnnotateTIROpPattern")


def FuseOps(fuse_opt_level: int = -1) -> Pass:
    """Group operators, and calls of annotated kernels. At level 0, nothing is fused."""
    fuse = graph_passes.FuseOps(fuse_opt_level)
    if fuse_opt_level != 0:
        fuse.passes.append(GroupKernels())
    return fuse


def FuseTIR() -> Pass:
    """Make one kernel of each function marked `Primitive` that only calls kernels."""
    return Pass("merge-kernels", name="FuseTIR")


def DecomposeOpsForInference() -> Pass:
    """Spell batch norm and the like as plain arithmetic."""
    return graph_passes.SimplifyInference()


def CanonicalizeBindings() -> BasePass:
    """Take the fields of known tuples directly. A binding such as `y = x` never exists."""
    take_fields = RuleSet(item_of_tuple).as_pass("canonicalize-bindings")
    return Pass(take_fields, name="CanonicalizeBindings")


def DeadCodeElimination(entry_functions: Iterable[str] | None = None) -> BasePass:
    """Erase unused bindings, and the private functions that no public one or entry needs."""
    eliminate = graph_passes.DeadCodeElimination()
    if entry_functions is None:
        return eliminate
    entries = as_list(entry_functions, "names of functions")

    def keep_entries(mod: IRModule, _: object) -> IRModule:
        hidden = [
            it for it in entries if mod.function_op(it).properties.pop("sym_visibility", None)
        ]
        mod = eliminate._run(mod)
        for name in hidden:
            mod.function_op(name).properties["sym_visibility"] = StringAttr("private")
        return mod

    return module_pass(keep_entries, opt_level=1, name="DeadCodeElimination")


def BindParams(func_name: str, params: Mapping[str | Var, ArrayLike | Constant]) -> BasePass:
    """Replace parameters of a function, given by name or as variables, by constants."""
    given = as_dict(params, "arrays")

    def bind(mod: IRModule, _: object) -> IRModule:
        if not isinstance(function := mod.function_op(func_name), relay.FunctionOp):
            raise misuse(f"'{func_name}' is a kernel, whose parameters cannot be bound")
        arrays = {
            _parameter_name(function, key): it.data if isinstance(it, Constant) else it
            for key, it in given.items()
        }
        if len(arrays) < len(given):
            raise misuse("a parameter is given twice")
        if NUM_INPUT in function.attributes:
            inputs = function.distinct_names[: decode(function.attributes[NUM_INPUT])]
            function.attributes[NUM_INPUT] = encode(sum(name not in arrays for name in inputs))
        bind_params(mod.op, arrays, func_name)
        return mod

    return module_pass(bind, opt_level=0, name="BindParams")


def _parameter_name(function: relay.FunctionOp, key: object) -> str:
    """The name that tells a parameter from the others, though variables may share theirs."""
    if not isinstance(key, Var):
        return getattr(key, "name_hint", str(key))
    params = list(map(wrap_variable, function.params))
    if key in params:
        return function.distinct_names[params.index(key)]
    if function.names.count(key.name_hint) > 1:
        note = f"give one of the names {', '.join(function.distinct_names)}"
        raise misuse(f"several parameters are called '{key}'", note)
    return key.name_hint


def BindSymbolicVars(binding_map: Mapping[Any, int], func_name: str | None = None) -> BasePass:
    """Give symbolic sizes fixed values: in one function, or in each public one that has them."""
    sizes = {str(key): int(as_size(size)) for key, size in as_dict(binding_map, "sizes").items()}

    def bind(mod: IRModule, _: object) -> IRModule:
        if func_name is not None:
            bind_sizes(mod.op, sizes, func_name)
            return mod
        public = [it for it in relay.graph_functions(mod.op) if not it.is_private]
        known = {it.sym_name.data: symbols_bound_by(it) for it in public}
        if unknown := set(sizes).difference(*known.values()):
            raise misuse(f"no public function has the symbolic size '{min(unknown)}'")
        for name, own in known.items():
            if shared := {key: size for key, size in sizes.items() if key in own}:
                bind_sizes(mod.op, shared, name)
        return mod

    return module_pass(bind, opt_level=0, name="BindSymbolicVars")


def _on_blocks(function: Callable[..., Any], module: IRModule) -> IRModule:
    def transform(func: Function, mod: IRModule, ctx: object) -> Function:
        class OnBlocks(PyExprMutator):
            def visit_dataflow_block_(self, block: DataflowBlock) -> DataflowBlock:
                if not isinstance(new := function(block, mod, ctx), DataflowBlock):
                    raise unexpected(new, "the pass to return a DataflowBlock")
                return new

        return OnBlocks().visit_expr(func)

    return on_each(dataflow.FuncOp)(transform, module)


dataflowblock_pass = PassDecorator("transform_dataflowblock", _on_blocks)


def well_formed(obj: IRModule | Function, check_struct_info: bool = True) -> bool:
    """Whether a module or a function verifies. Types are always checked."""
    if not isinstance(obj, IRModule | Function):
        raise unexpected(obj, "a module or a Relax function")
    try:
        verify(obj.op)
    except TenloomError:
        return False
    return True
