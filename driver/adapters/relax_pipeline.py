"""Relax's ready-made pipelines, and the folding that has to run kernels."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from ...dialects import dataflow, relay
from ...dialects.dtypes import itemsize
from ...dialects.relay.operator import SMALL_BYTES
from ...dialects.relay.relations import parts, symbols_of
from ...dialects.symbol_table import symbol_table
from ...frontend.ir.module import IRModule
from ...frontend.transform import relay as graph_passes
from ...frontend.transform.passes import BasePass, Sequential
from ...frontend.transform.python_passes import module_pass
from ...frontend.transform.relax_passes import AnnotateTIROpPattern, FuseOps, FuseTIR, LegalizeOps
from ...passes.graph.fold_constant import FOLDING
from ...passes.graph.queries import constant_op, optimisable_functions, weight_name
from ...passes.manager.context import PassContext
from ...passes.patterns import RuleSet, is_op, rule
from ...runtime.callers import misuse
from ...runtime.errors import TenloomError
from ..compile import compile


def FoldConstant() -> BasePass:
    """Evaluate the operators, and the calls of kernels, whose operands are all constants."""
    operators = graph_passes.FoldConstant()

    def fold(mod: IRModule, _: object) -> IRModule:
        mod = operators._run(mod)
        symbols = symbol_table(mod.op)
        run = rule(is_op("dataflow.call_tir")(None))(lambda root: _evaluate(root, symbols))
        if any(isinstance(op, dataflow.CallTirOp) for op in mod.op.walk()):
            for function in optimisable_functions(mod.op):
                RuleSet(run, FOLDING).apply(function)
        for block in [op for op in mod.op.walk() if isinstance(op, dataflow.BlockOp)]:
            if all(isinstance(op, relay.ConstantOp | dataflow.OutputOp) for op in block.block.ops):
                block.dissolve()
        return mod

    return module_pass(fold, operators.opt_level, "FoldConstant")


def _evaluate(root: OpResult, symbols: Mapping[str, Operation]) -> SSAValue | None:
    call = root.op
    assert isinstance(call, dataflow.CallTirOp)
    constants = [it for value in call.args if (it := constant_op(value))]
    is_symbolic = symbols_of(root.type) or any(size.symbols for size in call.tir_vars)
    if len(constants) < len(call.args) or is_symbolic:
        return None
    given = sum(it.array.nbytes for it in constants)
    if sum(int(it.size) * itemsize(it.dtype) for it in call.outputs) > max(SMALL_BYTES, 2 * given):
        return None
    body = Block(arg_types=call.operand_types)
    body.add_op(copy := call.clone_without_regions(clone_operands=False))
    copy.operands = body.args
    body.add_op(relay.ReturnOp(copy.result))
    names = [f"x{at}" for at in range(len(constants))]
    entry = dataflow.FuncOp(f"{call.callee_name}_once", Region(body), names, root.type)
    kernel = symbols[call.callee_name].clone()
    kernel.properties["sym_visibility"] = StringAttr("private")
    try:
        with PassContext(opt_level=0):
            model = compile(IRModule(ModuleOp([kernel, entry])))
        result = model(*(it.array for it in constants))
    except TenloomError:
        return None  # It is an error only if this code is run.
    name = weight_name(constants)
    if not parts(root.type):
        return relay.ConstantOp(result, name).result
    return relay.TupleOp([relay.ConstantOp(it, name).result for it in result]).result


def get_pipeline(name: str = "zero") -> BasePass:
    """The passes that leave only calls of fused kernels. `relax.build` needs none before it."""
    if name not in ("zero", "default_build"):
        note = "there are 'zero' and 'default_build'; to tune a model, use tenloom.tune"
        raise misuse(f"there is no pipeline '{name}'", note)
    if name == "default_build":
        return Sequential([], name=name)
    # Operators fuse before they are legalised, where more is known of them.
    steps = [FoldConstant(), FuseOps(), LegalizeOps(), AnnotateTIROpPattern(), FuseOps(), FuseTIR()]
    return Sequential(steps, name=name)
