"""One function's blocks and instructions in LLVM's text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.text import error_at
from ...dialects.tir.instructions import REQUIRES
from ...dialects.upstream.arith import CmpfOp, CmpiOp
from ...dialects.upstream.llvm import LOOP_ANNOTATION, LoopAnnotationAttr
from ...runtime.errors import TenloomError
from ..to_llvm import mathematics, vectors
from ..to_llvm.types import byte_size, element
from .literals import constant_text, type_text

PLAIN_INTRINSICS = {
    f"llvm.{name}"
    for name in (
        *(f"vector.reduce.{kind}" for kind in (*vectors.REDUCTIONS.values(), "fadd", "fmul")),
        *(f"masked.{access}" for access in ("load", "store", "gather", "scatter")),
        *("smin", "smax", "umin", "umax", "minimum", "maximum", "minnum", "maxnum"),
        *("abs", "ctlz", "cttz", "fmuladd", "fptosi.sat", "fptoui.sat", "umul.fix.sat"),
    )
}
"""Those that LLVM has code for on any target, with no help from the C library."""
_CPU_INTRINSICS = PLAIN_INTRINSICS | {
    f"llvm.{name}" for name in (*mathematics.INTRINSICS.values(), "expect", "memmove", "prefetch")
}

# The properties that are emitted, or that have no bearing on the code.
_UNDERSTOOD = {
    *("alignment", "callee", "elem_type", "fastmathFlags", "global_name", "intrin", "mask"),
    *("noWrapFlags", "overflowFlags", "position", "predicate", "rawConstantIndices"),
    *("operandSegmentSizes", "op_bundle_sizes", "TailCallKind", LOOP_ANNOTATION),
}
_MONOTONIC = IntegerAttr(2, 64)
_DEFAULTS = {"ordering": IntegerAttr(0, 64), "CConv": llvm.CallingConventionAttr("ccc")}


class BodyEmitter:
    """Writes a function's body. Constants appear in place, and block arguments become phis."""

    intrinsics = _CPU_INTRINSICS
    """LLVM aborts the process on an intrinsic that the target lacks, so only these pass, and
    those that state the features they need."""

    def __init__(self, function: llvm.FuncOp, refer: Callable[[str], str], metadata: list[str]):
        self.function = function
        self.refer = refer
        """Gives the text for a symbol, and notes that the module must declare or define it."""
        self.metadata = metadata
        self.names: dict[SSAValue, str] = {}
        self.labels = {block: f"b{index}" for index, block in enumerate(function.body.blocks)}
        self.incoming: dict[SSAValue, list[str]] = defaultdict(list)

    def name(self, value: SSAValue) -> str:
        if (name := self.names.get(value)) is None:
            owner = value.owner
            literal = _LITERALS.get(owner.name) if isinstance(owner, Operation) else None
            name = self.names[value] = literal(self, owner) if literal else f"%v{len(self.names)}"
        return name

    def typed(self, values: Iterable[SSAValue]) -> str:
        return ", ".join([f"{type_text(value.type)} {self.name(value)}" for value in values])

    def edge(self, source: str, target: Block, values: Iterable[SSAValue]) -> str:
        values = tuple(values)
        if len(values) != len(target.args):
            raise TenloomError(f"the branch must pass {len(target.args)} values")
        for argument, value in zip(target.args, values, strict=True):
            self.incoming[argument].append(f"[ {self.name(value)}, %{source} ]")
        return f"label %{self.labels[target]}"

    def lines(self) -> list[str]:
        bodies = {
            block: [self.instruction(op) for op in block.ops if op.name not in _LITERALS]
            for block in self.labels
        }
        lines: list[str] = []
        for block, instructions in bodies.items():
            lines.append(f"{self.labels[block]}:")
            for argument in block.args if block.prev_block else ():
                sources = ", ".join(self.incoming[argument])
                lines.append(f"  {self.name(argument)} = phi {type_text(argument.type)} {sources}")
            lines += instructions
        return lines

    def instruction(self, op: Operation) -> str:
        emit = _INSTRUCTIONS.get(op.name)
        if emit is None:
            raise error_at(op, f"cannot emit '{op.name}' as LLVM IR")
        for name in op.properties.keys() - _UNDERSTOOD:
            if not _is_emitted(op, name) and op.properties[name] != _DEFAULTS.get(name):
                raise error_at(op, f"cannot emit '{op.name}' with the property '{name}'")
        try:
            text = emit(self, op)
        except TenloomError as error:
            raise error_at(op, error.message, *error.notes) from None
        return f"  {self.name(op.results[0])} = {text}" if op.results else f"  {text}"


def _is_emitted(op: Operation, name: str) -> bool:
    """Whether a property is one that only some ops may have."""
    if name == "ordering":
        return op.name == "llvm.load" and op.properties[name] == _MONOTONIC
    return name == "volatile_" and op.name == "llvm.store"


def _flags(op: Operation) -> str:
    flags = op.properties.get("fastmathFlags") or op.properties.get("overflowFlags")
    if isinstance(flags, IntegerAttr):
        # MLIR's generic form has the overflow flags as two bits.
        return ("", " nsw", " nuw", " nuw nsw")[flags.value.data & 3]
    if isinstance(flags, llvm.FastMathAttr | llvm.OverflowAttr):
        return "".join(sorted(f" {flag.value}" for flag in flags.data))
    return ""


def _opcode(op: Operation) -> str:
    return op.name.removeprefix("llvm.") + _flags(op)


def _binary(body: BodyEmitter, op: Operation) -> str:
    lhs, rhs = op.operands
    return f"{_opcode(op)} {type_text(lhs.type)} {body.name(lhs)}, {body.name(rhs)}"


def _comparison(predicates: tuple[str, ...], body: BodyEmitter, op: Any) -> str:
    if not 0 <= op.predicate.value.data < len(predicates):
        raise TenloomError(f"unknown predicate {op.predicate.value.data}")
    predicate = predicates[op.predicate.value.data]
    return f"{_opcode(op)} {predicate} {body.typed(op.operands[:1])}, {body.name(op.operands[1])}"


def _plain(body: BodyEmitter, op: Operation) -> str:
    return f"{_opcode(op)} {body.typed(op.operands)}"


def _cast(body: BodyEmitter, op: Operation) -> str:
    return f"{_plain(body, op)} to {type_text(op.results[0].type)}"


def _aligned(text: str, op: Any) -> str:
    return text if op.alignment is None else f"{text}, align {op.alignment.value.data}"


def _load(body: BodyEmitter, op: llvm.LoadOp) -> str:
    access = f"{type_text(op.results[0].type)}, {body.typed(op.operands)}"
    is_atomic = op.ordering == _MONOTONIC
    return _aligned(f"load atomic {access} monotonic" if is_atomic else f"load {access}", op)


def _store(body: BodyEmitter, op: llvm.StoreOp) -> str:
    return _aligned(f"store{' volatile' if op.volatile_ else ''} {body.typed(op.operands)}", op)


def _alloca(body: BodyEmitter, op: llvm.AllocaOp) -> str:
    return _aligned(f"alloca {type_text(op.elem_type)}, {body.typed(op.operands)}", op)


def _getelementptr(body: BodyEmitter, op: Any) -> str:
    dynamic = iter(op.operands[1:])
    indices = "".join(
        f", {body.typed([next(dynamic)])}" if index == llvm.GEP_USE_SSA_VAL else f", i32 {index}"
        for index in op.rawConstantIndices.iter_values()
    )
    inbounds = "inbounds " if op.noWrapFlags.value.data & 1 else ""
    base = body.typed(op.operands[:1])
    return f"getelementptr {inbounds}{type_text(op.elem_type)}, {base}{indices}"


def _shufflevector(body: BodyEmitter, op: llvm.ShuffleVectorOp) -> str:
    mask = op.mask.get_values()
    lanes = ", ".join(f"i32 {lane}" if lane >= 0 else "i32 poison" for lane in mask)
    constant = f"<{lanes}>" if any(mask) else "zeroinitializer"
    return f"{_plain(body, op)}, <{len(mask)} x i32> {constant}"


def _extractvalue(body: BodyEmitter, op: llvm.ExtractValueOp) -> str:
    return f"{_plain(body, op)}, {', '.join(map(str, op.position.get_values()))}"


def _call_text(op: Operation, callee: str, arguments: str) -> str:
    result = type_text(op.results[0].type) if op.results else "void"
    return f"call{_flags(op)} {result} {callee}({arguments})"


def _call(body: BodyEmitter, op: llvm.CallOp) -> str:
    if op.callee is None:
        raise TenloomError("cannot emit an indirect call")
    return _call_text(op, body.refer(op.callee.string_value()), body.typed(op.operands))


def _call_intrinsic(body: BodyEmitter, op: llvm.CallIntrinsicOp) -> str:
    if op.intrin.data not in body.intrinsics and REQUIRES not in op.attributes:
        raise TenloomError(f"cannot emit the intrinsic '{op.intrin.data}'")
    is_masked = op.intrin.data.startswith("llvm.masked.")
    arguments = _masked_arguments(body, op) if is_masked else body.typed(op.operands)
    return _call_text(op, f"@{op.intrin.data}", arguments)


def _masked_arguments(body: BodyEmitter, op: Operation) -> str:
    """Unless LLVM is told that the elements are aligned, it may move each a byte at a time."""
    lane_bytes = byte_size((op.results or op.operands)[0].type)
    return ", ".join(
        f"{type_text(value.type)} align {lane_bytes} {body.name(value)}"
        if isinstance(element(value.type), llvm.LLVMPointerType)
        else body.typed([value])
        for value in op.operands
    )


def _branch(body: BodyEmitter, op: Operation) -> str:
    assert op.parent is not None
    text = f"br {body.edge(body.labels[op.parent], op.successors[0], op.operands)}"
    annotation = op.get_attr_or_prop(LOOP_ANNOTATION)
    if not isinstance(annotation, LoopAnnotationAttr):
        return text
    hints = [
        f'"llvm.loop.unroll.{key}"' for key in ("full", "disable") if annotation.unroll.option(key)
    ]
    if count := annotation.unroll.option("count"):
        hints.append(f'"llvm.loop.unroll.count", i32 {count}')
    node = f"!{len(body.metadata)}"
    operands = ", ".join([node, *(f"!{{!{hint}}}" for hint in hints)])
    body.metadata.append(f"{node} = distinct !{{{operands}}}")
    return f"{text}, !llvm.loop {node}"


def _conditional_branch(body: BodyEmitter, op: llvm.CondBrOp) -> str:
    assert op.parent is not None
    source, condition = body.labels[op.parent], body.typed([op.cond])
    then = body.edge(source, op.then_block, op.then_arguments)
    if op.then_block is not op.else_block:
        return f"br {condition}, {then}, {body.edge(source, op.else_block, op.else_arguments)}"
    # A phi takes one value from each block, so the second edge gets a block of its own.
    detour = f"{source}.else"
    otherwise = body.edge(detour, op.else_block, op.else_arguments)
    return f"br {condition}, {then}, label %{detour}\n{detour}:\n  br {otherwise}"


def _each(names: str, emit: Callable[[BodyEmitter, Any], str]) -> dict[str, Any]:
    return {f"llvm.{name}": emit for name in names.split()}


_LITERALS: dict[str, Callable[[BodyEmitter, Any], str]] = {
    "llvm.mlir.constant": lambda _, op: constant_text(op.value, op.results[0].type),
    "llvm.mlir.addressof": lambda body, op: body.refer(op.global_name.string_value()),
    "llvm.mlir.zero": lambda *_: "zeroinitializer",
    "llvm.mlir.poison": lambda *_: "poison",
    "llvm.mlir.undef": lambda *_: "undef",
}

_INSTRUCTIONS: dict[str, Callable[[BodyEmitter, Any], str]] = {
    **_each("add sub mul udiv sdiv urem srem and or xor shl lshr ashr", _binary),
    **_each("fadd fsub fmul fdiv frem", _binary),
    **_each("trunc zext sext fpext fptrunc bitcast ptrtoint inttoptr addrspacecast", _cast),
    **_each("sitofp uitofp fptosi fptoui", _cast),
    **_each("fneg select extractelement insertelement unreachable", _plain),
    "llvm.icmp": partial(_comparison, CmpiOp.PREDICATES),
    "llvm.fcmp": partial(_comparison, CmpfOp.PREDICATES),
    "llvm.load": _load,
    "llvm.store": _store,
    "llvm.alloca": _alloca,
    "llvm.getelementptr": _getelementptr,
    "llvm.shufflevector": _shufflevector,
    "llvm.extractvalue": _extractvalue,
    "llvm.call": _call,
    "llvm.call_intrinsic": _call_intrinsic,
    "llvm.br": _branch,
    "llvm.cond_br": _conditional_branch,
    "llvm.return": lambda body, op: f"ret {body.typed(op.operands) or 'void'}",
}
