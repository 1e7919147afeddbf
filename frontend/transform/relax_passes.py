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
from ...passes.relay.bind import bind_params, bind_sizes
from ...runtime.callers import as_dict, as_list, unexpected
from ...runtime.errors import TenloomError
from ..ir.block_builder import BlockBuilder
from ..ir.expr_functor import PyExprMutator
from ..ir.module import IRModule
from ..relax.expr import Call, Expr, Var
from ..relax.function import DataflowBlock, Function
from ..relax.params import NUM_INPUT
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
    custom = {Op.get(name): function for name, function in given.items()}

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
    return Pass(
        RuleSet(item_of_tuple).as_pass("canonicalize-bindings"), name="CanonicalizeBindings"
    )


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


def BindParams(func_name: str, params: Mapping[str | Var, ArrayLike]) -> BasePass:
    """Replace parameters of a function, given by name or as variables, by constants."""
    arrays = {getattr(key, "name_hint", key): it for key, it in as_dict(params, "arrays").items()}

    def bind(mod: IRModule, _: object) -> IRModule:
        function = mod.function_op(func_name)
        if isinstance(function, relay.FunctionOp) and NUM_INPUT in function.attributes:
            inputs = function.names[: decode(function.attributes[NUM_INPUT])]
            function.attributes[NUM_INPUT] = encode(sum(name not in arrays for name in inputs))
        bind_params(mod.op, arrays, func_name)
        return mod

    return module_pass(bind, opt_level=0, name="BindParams")


def BindSymbolicVars(binding_map: Mapping[Any, int], func_name: str = "main") -> BasePass:
    """Give symbolic sizes of a function, given by name or as variables, fixed values."""
    sizes = {str(key): int(size) for key, size in as_dict(binding_map, "sizes").items()}

    def bind(mod: IRModule, _: object) -> IRModule:
        bind_sizes(mod.op, sizes, func_name)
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
