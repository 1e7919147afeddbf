"""From a parsed kernel to basic blocks: resolves names, inlines calls and decodes instructions."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import SourceLocation
from .decoding import TYPES, Decoder, Register
from .instructions import DEFINITIONS
from .kernel import Action, BasicBlock, Kernel, Reader, rank_blocks
from .lanes import Array, smallest, uniform
from .memory import PRIVATE_SPACING, Variable
from .syntax import (
    MAX_NESTING,
    Declaration,
    Function,
    Group,
    Instruction,
    Label,
    Name,
    Operand,
    Scope,
    Source,
)
from .threads import Site, Threads

MAX_STATEMENTS = 1_000_000
"""Inlining can make a short text exponentially long."""
MAX_VARIABLES = 2**31 // PRIVATE_SPACING - 1
POISON = 0x7FF8_7FDE_7FDE_7FDE
"""What a register holds before it is written: a NaN in every float type."""


@dataclass
class Registers:
    """The registers of one declaration, each of which is made when first named."""

    declaration: Declaration
    made: dict[str, Register]


Symbol = Registers | Variable | Declaration | BasicBlock | Label


def size_of(source: Source, declaration: Declaration) -> int:
    if declaration.type not in TYPES:
        raise source.error(declaration.name, f"unknown type '.{declaration.type}'")
    return TYPES[declaration.type].itemsize * (declaration.length or 0)


def assemble(source: Source, function: Function, variables: Mapping[str, Variable]) -> Kernel:
    """`variables` are those that the module keeps in global memory."""
    return _Assembler(source, variables).kernel(function)


class _Assembler:
    def __init__(self, source: Source, variables: Mapping[str, Variable]) -> None:
        self.source = source
        shared = {item.name.text: item for item in source.variables if item.space == "shared"}
        self.module: dict[str, Symbol] = {**variables, **shared}
        self.symbols = ChainMap(self.module)
        self.registers: list[Array] = []
        self.dynamic_shared = Variable("dynamic shared memory", "shared", PRIVATE_SPACING, 0)
        self.variables: list[Variable] = []
        self.sites: list[Site] = []
        self.statements = 0
        self.block = BasicBlock()
        self.defined: set[int] = set()
        """The registers that the current block has written so far."""

    def kernel(self, function: Function) -> Kernel:
        entry = self.block
        self.sites.append(Site(self.source.locate(function.name), None))
        parameters = [self.allocate(parameter) for parameter in function.parameters]
        self.body(function, parameters, depth=0)
        rank_blocks(entry)
        return Kernel(
            function.name.text,
            entry,
            self.sites,
            self.registers,
            parameters,
            self.variables[len(parameters) :],
            self.dynamic_shared,
            function.tuning,
        )

    def allocate(self, declaration: Declaration) -> Variable:
        name, space, size = declaration.name, declaration.space, size_of(self.source, declaration)
        if space == "shared" and declaration.length is None:
            return self.dynamic_shared
        if space not in ("shared", "local", "param"):
            raise self.source.error(name, f"a .{space} variable must be outside every function")
        if size >= PRIVATE_SPACING // 2 or len(self.variables) + 2 > MAX_VARIABLES:
            raise self.source.error(name, f"there is no room for '{name.text}' in .{space} memory")
        # The first place is left empty, for null, and the second is the dynamic shared memory's.
        address = (len(self.variables) + 2) * PRIVATE_SPACING
        self.variables.append(Variable(name.text, space, address, size))
        return self.variables[-1]

    def lookup(self, name: str) -> Register | Variable | None:
        symbol = self.symbols.get(name)
        if symbol is None and (match := re.fullmatch(r"(.*?)(0|[1-9]\d{,8})", name)):
            symbol = self.symbols.get(f"{match[1]}<>")
            count = symbol.declaration.numbered if isinstance(symbol, Registers) else None
            if count is not None and int(match[2]) >= count:
                return None
        if isinstance(symbol, Declaration):  # A module's shared variable is only its users'.
            symbol = self.module[name] = self.allocate(symbol)
        if isinstance(symbol, Registers):
            if name not in symbol.made:
                symbol.made[name] = self.new_register(symbol.declaration)
            return symbol.made[name]
        return symbol if isinstance(symbol, Variable) else None

    def new_register(self, declaration: Declaration) -> Register:
        size = size_of(self.source, declaration._replace(length=1))
        dtype = np.dtype(bool if declaration.type == "pred" else f"u{size}")
        self.registers.append(uniform(POISON, np.uint64).astype(dtype))
        return Register(len(self.registers) - 1, dtype)

    def note_reads(self, op: Decoder) -> None:
        for register in op.read:
            register.readers.add(op.opcode)
            register.carried |= register.index not in self.defined

    def begin(self, block: BasicBlock) -> None:
        self.block, self.defined = block, set()
        block.site = len(self.sites) - 1

    def jump(self, target: BasicBlock, then: BasicBlock) -> None:
        self.block.successors = [target]
        self.begin(then)

    def body(self, function: Function, arguments: list[Variable], depth: int) -> None:
        formals = [item.name.text for item in function.results + function.parameters]
        outer, done = self.symbols, BasicBlock()
        own: dict[str, Symbol] = dict(zip(formals, arguments, strict=True))
        self.symbols = ChainMap(own, self.module)
        self.scope(function.body, done, depth)
        self.jump(done, then=done)
        self.symbols = outer

    def scope(self, scope: Scope, done: BasicBlock, depth: int) -> None:
        """Assemble statements, among which `ret` goes to `done`."""
        self.symbols = self.symbols.new_child()
        self.statements += len(scope.statements) + 1
        for statement in scope.statements:
            if isinstance(statement, Label | Declaration):
                self.declare(statement)
        for statement in scope.statements:
            if isinstance(statement, Scope):
                self.scope(statement, done, depth + 1)
            elif isinstance(statement, Instruction):
                self.instruction(statement, done, depth)
            elif isinstance(block := self.symbols.get(statement.name.text), BasicBlock):
                self.jump(block, then=block)
        self.symbols = self.symbols.parents

    def declare(self, statement: Label | Declaration) -> None:
        name = statement.name.text
        if isinstance(statement, Label):
            symbol = BasicBlock() if statement.targets is None else statement
        elif statement.space == "reg":
            symbol = Registers(statement, {})
            name += "" if statement.numbered is None else "<>"
        else:
            symbol = self.allocate(statement)
        if name in self.symbols.maps[0]:
            raise self.source.error(statement.name, f"'{statement.name.text}' is declared twice")
        self.symbols[name] = symbol

    def instruction(self, instruction: Instruction, done: BasicBlock, depth: int) -> None:
        self.add_site(instruction)
        op = Decoder(self.source, instruction, self.lookup)
        if op.opcode in ("bra", "brx", "ret", "exit", "call"):
            self.control(op, done, depth)
        elif op.opcode not in DEFINITIONS:
            raise op.error("the instruction is unknown")
        else:
            self.ordinary(op)
        if op.modifiers:
            raise op.error(f"the modifier '.{op.modifiers[0]}' is unknown here")

    def add_site(self, instruction: Instruction) -> None:
        user = None
        if instruction.position and (file := self.source.files.get(instruction.position[0])):
            user = SourceLocation(file, instruction.position[1], max(instruction.position[2], 1))
        self.sites.append(Site(self.source.locate(instruction.opcode), user))

    def ordinary(self, op: Decoder) -> None:
        guard, site = op.instruction.guard, len(self.sites) - 1
        action = DEFINITIONS[op.opcode](op)
        after = None
        if op.gate is not None:  # Threads can wait only at the start of a block.
            after = self.skip_unless_guarded(op)
            joint = BasicBlock(gate=op.gate)
            self.jump(joint, then=joint)
        elif guard is not None:
            action = _guarded(op.reader(guard, "pred"), action)
        self.note_reads(op)
        self.defined.update(register.index for register in op.written)
        self.block.actions.append((site, action))
        if after is not None:
            self.jump(after, then=after)

    def skip_unless_guarded(self, op: Decoder) -> BasicBlock | None:
        """Branch on the guard, if there is one, and return where the other threads go."""
        if op.instruction.guard is None:
            return None
        after, taken = BasicBlock(), BasicBlock()
        self.choose(op, op.reader(op.instruction.guard, "pred"), [after, taken])
        self.begin(taken)
        return after

    def choose(self, op: Decoder, choice: Reader, successors: list[BasicBlock]) -> None:
        self.note_reads(op)
        self.block.choice, self.block.successors = choice, successors

    def control(self, op: Decoder, done: BasicBlock, depth: int) -> None:
        op.take("uni")
        after = self.skip_unless_guarded(op) or BasicBlock()
        if op.opcode == "call":
            self.call(op, depth)
            self.jump(after, then=after)
        elif op.opcode == "brx":
            self.switch(op)
            self.begin(after)
        elif op.opcode == "bra":
            self.jump(self.label(op, op.operands(1)[0]), then=after)
        else:
            op.operands(0)
            self.jump(done if op.opcode == "ret" else BasicBlock(), then=after)

    def label(self, op: Decoder, operand: Operand) -> BasicBlock:
        block = self.symbols.get(operand.text) if isinstance(operand, Name) else None
        if not isinstance(block, BasicBlock):
            raise op.error("its target is not a label of this function")
        return block

    def switch(self, op: Decoder) -> None:
        op.require("idx")
        index, name = op.operands(2)
        table = self.symbols.get(name.text) if isinstance(name, Name) else None
        if not isinstance(table, Label) or not table.targets:
            raise op.error("it needs a table of .branchtargets")
        read, targets = op.reader(index, "u32"), [self.label(op, item) for item in table.targets]
        site = len(self.sites) - 1

        def choice(threads: Threads) -> Array:
            if (strays := threads.active & (read(threads) >= len(targets))).any():
                threads.site = site
                raise threads.fault("bounds", strays, "branches past the end of a table")
            return read(threads)

        self.choose(op, choice, targets)

    def call(self, op: Decoder, depth: int) -> None:
        operands = op.instruction.operands
        names = [operand.text for operand in operands if isinstance(operand, Name)]
        callee = self.source.functions.get(names[0]) if len(names) == 1 else None
        if callee is None or callee.is_kernel:
            raise op.error(f"'{', '.join(names)}' is not a function that this module defines")
        if depth > MAX_NESTING or self.statements > MAX_STATEMENTS:
            raise op.error(f"the calls of '{names[0]}' are recursive, or too many to inline")
        items = [item for group in operands if isinstance(group, Group) for item in group.items]
        found = [self.lookup(item.text) if isinstance(item, Name) else None for item in items]
        arguments = [variable for variable in found if isinstance(variable, Variable)]
        if not len(items) == len(arguments) == len(callee.results + callee.parameters):
            raise op.error(f"it needs a .param for each result and parameter of '{names[0]}'")
        self.body(callee, arguments, depth + 1)


def _guarded(guard: Reader, action: Action) -> Action:
    def run(threads: Threads) -> None:
        active, others_wait = threads.active, threads.others_wait
        holds = smallest(guard(threads))
        if holds.size > 1:
            threads.active, threads.others_wait = smallest(active & holds), True
        if holds.any() and threads.active.any():
            action(threads)
        threads.active, threads.others_wait = active, others_wait

    return run
