"""Adding kernels to a module, and calling them from a function over memrefs."""

from __future__ import annotations

from xdsl.builder import Builder
from xdsl.dialects import cf, memref
from xdsl.dialects.builtin import IndexType, MemRefType, ModuleOp, NoneAttr, StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import dataflow, tir
from ...dialects.dataflow.shapes import PREDICATES
from ...dialects.symbol_table import symbol_table
from ...dialects.symbolic import ArithEmitter, Ranges
from ...dialects.text import location_of, print_module
from ...dialects.upstream.arith import CmpiOp
from ...passes.tir.access import buffers_written
from ...runtime.names import Names
from ..idioms.site import Site
from ..kernel.memory import memref_type
from .kernel_writer import Kernel


class Kernels:
    """The kernels that a pass adds. Equal ones are added once."""

    def __init__(self, module: ModuleOp) -> None:
        self._module, self._names = module, Names(symbol_table(module))
        self._added: dict[str, str] = {}

    def add(self, func: tir.FuncOp) -> str:
        """Give the name under which the module has `func`."""
        if (text := print_module(func)) not in self._added:
            name = self._added[text] = self._names.fresh(func.sym_name.data)
            func.sym_name = StringAttr(name)
            Builder(InsertPoint.at_start(self._module.body.block)).insert(func)
        return self._added[text]

    def launch(self, kernel: Kernel, op: Operation) -> None:
        """Check the sizes and run `kernel`, before `op`. A strided memref goes through a copy."""
        site, written = Site(op), buffers_written(kernel.func.body)
        _check_sizes(site, kernel)
        pairs = list(zip(kernel.func.body.args, kernel.arguments, strict=True))
        passed = [_passable(site, argument) for _, argument in pairs]
        operands = [
            site.cast(value, memref_type(tir.shape_of(param), tir.buffer_dtype(param)))
            if tir.is_buffer(param.type)
            else value
            for (param, _), value in zip(pairs, passed, strict=True)
        ]
        site.add(dataflow.LaunchOp(self.add(kernel.func), operands))
        for (param, argument), value in zip(pairs, passed, strict=True):
            if value is not argument:
                if param in written:
                    site.copy(value, argument)
                site.add(memref.DeallocOp.get(value))


def _check_sizes(site: Site, kernel: Kernel) -> None:
    used = {name for it in kernel.requirements for name in it.left.symbols | it.right.symbols}
    values = {
        name: value if axis is None else site.index(site.size(value, axis))
        for name, (value, axis) in kernel.symbols.items()
        if name in used
    }
    emitter = ArithEmitter(values, Builder(InsertPoint.before(site.op)), Ranges())
    for it in kernel.requirements:
        holds = CmpiOp(emitter.emit(it.left), emitter.emit(it.right), PREDICATES[it.relation])
        check(site, site.op, holds, it.why)


def check(site: Site, op: Operation, comparison: CmpiOp, why: str) -> None:
    """Fail the call, blaming `op`, unless `comparison` holds."""
    location = location_of(op)
    subject = f"{location}: {op.name}" if location else op.name
    site.add(cf.AssertOp(site.add(comparison), f"{subject}: {why}"))


def _passable(site: Site, argument: SSAValue) -> SSAValue:
    """`argument` if a kernel can take it, and else a row-major copy."""
    if isinstance(type_ := argument.type, MemRefType):
        if isinstance(type_.layout, NoneAttr):
            return argument
        site.copy(argument, copy := site.allocate_like(argument))
        return copy
    if isinstance(type_, IndexType):
        return argument
    site.add(memref.StoreOp.get(argument, cell := site.allocate(type_, []), []))
    return cell
