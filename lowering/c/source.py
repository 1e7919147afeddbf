"""A module of the `scf` stage as one file of C11."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import cf, func, memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType, ModuleOp, i16
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.signature import CLOCK, INCREMENT
from ...dialects.text import error_at, located
from ...dialects.text.dominance import reverse_postorder
from ...runtime.errors import TenloomError
from ..loops.outline_parallel import is_noalias
from ..to_llvm.types import byte_size
from . import arithmetic, statements, vectors
from . import expressions as c
from .expressions import Expr
from .languages import C
from .prototypes import Prototype, callees, fits_on_stack, global_names, prototypes
from .routines import CONTEXT
from .writer import (
    Buffer,
    File,
    Printer,
    Value,
    Writer,
    const_if,
    declaration,
    listed,
    shape_of,
    sizes_of,
)

# At a few hundred bytes for each call, this stays within the smallest usual stack of a thread.
_MAX_DEPTH = 2000


class CFile(File):
    def __init__(self, module: ModuleOp) -> None:
        super().__init__(C, _PRINTERS)
        self.module = module
        self.names = global_names(module)
        self.prototypes = prototypes(module, self.names)
        self.has_context = any(each.takes_context for each in self.prototypes.values())
        self.constants: set[str] = set()
        """The globals that may not be written."""

    def source(self) -> str:
        if self.has_context:
            self.definitions["tl_context"] = CONTEXT
        data = [self._global(op) for op in self.module.ops if not isinstance(op, func.FuncOp)]
        forward: list[str] = []
        functions: list[str] = []
        called: set[str] = set()
        for op in self.module.ops:
            if isinstance(op, func.FuncOp) and op.body.blocks:
                with located(op):
                    writer = FunctionWriter(self, op)
                    head = writer.head()
                    if op.sym_name.data in called:
                        forward.append(f"{head};")
                    with writer.scope():
                        writer.body()
                functions.append(writer.finish(head))
                called |= callees(op)
        return self.text([*data, "\n".join(forward), *functions])

    def _global(self, op: Operation) -> str:
        if not isinstance(op, memref.GlobalOp) or not isinstance(op.type, MemRefType):
            raise error_at(op, f"cannot print '{op.name}' as C")
        element, count = op.type.element_type, math.prod(op.type.get_shape())
        values = [c.integer(0)]
        if isinstance(data := op.initial_value, DenseIntOrFPElementsAttr) and count:
            if element in C.narrow_floats:
                values = [c.integer(bits % 2**16) for bits in i16.unpack(data.data.data, count)]
            else:
                values = arithmetic.numbers(self, data)
        if op.constant is not None:
            self.constants.add(op.sym_name.data)
        type_ = const_if(op.constant is not None, C.type_of(element))
        name, items = self.names[op.sym_name.data], ", ".join(map(str, values))
        text = f"{type_} {name}[{max(count, 1)}] = {{{items}}};"
        return textwrap.fill(
            text, 100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )


class FunctionWriter(Writer):
    def __init__(self, file: CFile, function: func.FuncOp) -> None:
        super().__init__(file)
        self.c_file, self.function = file, function
        self.prototype = file.prototypes[function.sym_name.data]
        self.context = Expr(self.name("context") if self.prototype.takes_context else "")
        self.results: list[Expr] = []
        self.labels: dict[Block, tuple[str, list[Expr]]] = {}
        """Each block's label, and the variables of its arguments."""
        self.error = Expr("")

    def fail(self, condition: Expr, message: str) -> None:
        self.line(f"if ({condition}) return {c.string(message)};")

    def head(self) -> str:
        prototype = self.prototype
        parameters = [f"tl_context *{self.context}"] if prototype.takes_context else []
        arguments = self.function.body.blocks[0].args
        names = [self.name(each.name_hint or f"arg{each.index}") for each in arguments]
        sizes: dict[str, Expr] = {}
        for value, name in zip(arguments, names, strict=True):
            if (buffer := prototype.buffers.get(value.index)) is None:
                parameters += self.number_parameter(value, name)
                continue
            restrict = "restrict " if is_noalias(value) else ""
            parameters.append(f"{buffer.type} *{restrict}{name}")
            for size in prototype.passed_sizes(value.index).values():
                sizes[size] = Expr(self.name(size))
                parameters.append(f"int64_t {sizes[size]}")
            dynamic = (
                sizes[buffer.sizes[axis]] if axis in buffer.sizes else Expr("unknown")
                for axis, fixed in enumerate(shape_of(value.type))
                if fixed is None
            )
            self.values[value] = Buffer(Expr(name), buffer.type, sizes_of(value.type, dynamic))
        for output in self.function.function_type.outputs:
            for type_ in self.part_types(output):
                self.results.append(Expr(f"*{self.name('result')}"))
                parameters.append(declaration(type_, self.results[-1].text))
        returned = "const char *" if prototype.can_fail else "void "
        linkage = "static " if prototype.is_static else ""
        return listed(f"{linkage}{returned}{prototype.name}", parameters)

    def body(self) -> None:
        entry, *others = reverse_postorder(self.function.body)
        known = self.c_file.prototypes
        if any(known[name].can_fail for name in callees(self.function) if name in known):
            self.error = self.variable("const char *", "error")
        for number, block in enumerate(others, 1):
            self.labels[block] = f"block{number}", self.variables(block.args)
        self.block(entry)
        for block in others:
            self.lines.append(f"{self.labels[block][0]}:;")
            self.block(block)
        if self.lines[-1:] == ["  return;"]:
            self.lines.pop()

    def jump(self, target: Block, values: Sequence[SSAValue]) -> None:
        if target not in self.labels:
            raise TenloomError("a branch must go to a block other than the first")
        label, variables = self.labels[target]
        self.transfer(variables, values)
        self.line(f"goto {label};")

    def call(self, callee: Prototype, arguments: Sequence[Expr]) -> None:
        if callee.takes_context:
            arguments = [self.context, *arguments]
        text = c.call(callee.name, *arguments)
        if callee.is_recursive:
            too_deep = Expr(f"++{self.context}->depth > {_MAX_DEPTH}")
            self.fail(too_deep, "recursion is too deep: the stack would overflow")
        if not callee.can_fail:
            self.line(f"{text};")
            return
        self.line(f"if (({self.error} = {text})) return {self.error};")
        if callee.is_recursive:
            self.line(f"{self.context}->depth--;")


def _call(writer: FunctionWriter, op: func.CallOp) -> None:
    name = op.callee.string_value()
    if (callee := writer.c_file.prototypes.get(name)) is None:
        _call_builtin(writer, op, name)
        return
    arguments: list[Expr] = []
    for position, value in enumerate(op.arguments):
        if position in callee.buffers:
            buffer = writer.buffer(value)
            arguments.append(buffer.pointing_to(callee.buffers[position].type))
            arguments += [buffer.sizes[axis] for axis in callee.passed_sizes(position)]
        else:
            arguments += writer.parts(value)
    writer.call(callee, [*arguments, *(c.prefix("&", it) for it in writer.variables(op.results))])


def _call_builtin(writer: FunctionWriter, op: func.CallOp, name: str) -> None:
    if name == CLOCK:
        value = c.call(writer.file.routine("tl_clock"))
    elif name == INCREMENT:
        value = Expr(f"{writer.buffer(op.arguments[0]).pointer}[0]++")
    else:
        note = "compile for 'llvm' to call Python, or a function of the runtime"
        raise TenloomError(f"C source cannot call '{name}', which has no body", notes=[note])
    writer.values[op.results[0]] = writer.variable("int64_t", None, value)


def _return(writer: FunctionWriter, op: func.ReturnOp) -> None:
    parts = [part for value in op.arguments for part in writer.parts(value)]
    for target, part in zip(writer.results, parts, strict=True):
        writer.assign(target, part)
    writer.line("return NULL;" if writer.prototype.can_fail else "return;")


def _branch(writer: FunctionWriter, op: cf.BranchOp) -> None:
    writer.jump(op.successor, op.arguments)


def _conditional_branch(writer: FunctionWriter, op: cf.ConditionalBranchOp) -> None:
    with writer.braces(f"if ({writer.scalar(op.cond)})"):
        writer.jump(op.then_block, op.then_arguments)
    writer.jump(op.else_block, op.else_arguments)


def _switch(writer: FunctionWriter, op: cf.SwitchOp) -> None:
    flag = writer.kept(writer.scalar(op.flag), op.flag.type)
    cases = op.case_values.get_values() if op.case_values else ()
    for case, block, values in zip(cases, op.case_blocks, op.case_operand, strict=True):
        with writer.braces(f"if ({flag} == {arithmetic.number(writer.file, case, op.flag.type)})"):
            writer.jump(block, values)
    writer.jump(op.default_block, op.default_operands)


def _byte_count(file: File, type_: MemRefType, sizes: Sequence[Expr]) -> Expr:
    """The size of a buffer. It saturates, so that an absurd allocation fails."""
    fixed = [size.constant % 2**64 for size in sizes if size.constant is not None]
    known = c.integer(min(math.prod(fixed) * byte_size(type_.element_type), 2**63 - 1))
    others = (size for size in sizes if size.constant is None)
    return reduce(lambda total, size: c.call(file.routine("tl_times"), total, size), others, known)


def _allocate(writer: FunctionWriter, op: Operation) -> Value:
    (result,) = op.results
    if op.name == "memref.alloca" and fits_on_stack(result):
        return statements.array(writer, result)
    assert isinstance(result.type, MemRefType)
    sizes = sizes_of(result.type, writer.scalars(op.operands))
    type_, size = C.type_of(result.type.element_type), _byte_count(writer.file, result.type, sizes)
    memory = c.call(writer.file.routine("tl_allocate"), writer.context, size)
    pointer = writer.variable(f"{type_} *", result.name_hint, memory)
    writer.fail(c.prefix("!", pointer), "out of memory")
    return Buffer(pointer, type_, sizes)


def _free(writer: FunctionWriter, op: memref.DeallocOp) -> None:
    pointer = writer.buffer(op.memref).pointer
    writer.line(f"{c.call(writer.file.routine('tl_free'), writer.context, pointer)};")


def _copy(writer: FunctionWriter, op: Operation) -> None:
    source, target = map(writer.buffer, op.operands)
    for size, other in zip(source.sizes, target.sizes, strict=True):
        if size.text != other.text:
            writer.fail(c.infix(size, "!=", other), "memref.copy needs two memrefs of one shape")
    type_ = op.operands[0].type
    assert isinstance(type_, MemRefType)
    size = c.index_product(
        reduce(c.index_product, source.sizes, c.integer(1)),
        c.integer(byte_size(type_.element_type)),
    )
    if size.constant != 0:
        writer.line(f"memmove({target.pointer}, {source.pointer}, {size});")


def _get_global(writer: FunctionWriter, op: memref.GetGlobalOp) -> Value:
    name, type_ = op.name_.string_value(), op.memref.type
    stored = const_if(name in writer.c_file.constants, C.type_of(type_.element_type))
    return Buffer(Expr(writer.c_file.names[name]), stored, sizes_of(type_, ()))


_PRINTERS: dict[str, Printer] = {
    **arithmetic.PRINTERS,
    **statements.PRINTERS,
    **vectors.PRINTERS,
    "func.call": _call,
    "func.return": _return,
    "cf.br": _branch,
    "cf.cond_br": _conditional_branch,
    "cf.switch": _switch,
    "memref.alloc": _allocate,
    "memref.alloca": _allocate,
    "memref.dealloc": _free,
    "memref.copy": _copy,
    "memref.get_global": _get_global,
}
