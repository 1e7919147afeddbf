"""`tir.Schedule` and `tir.auto_schedule`, on modules and kernel handles."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.ir import Operation

from ...dialects import tir
from ...dialects.text import verify
from ...dialects.tir.annotations import to_attributes
from ...lowering import auto_schedule as defaults
from ...passes import schedule
from ...passes.schedule import ScheduleError, TensorIntrin
from ...passes.schedule.stages import block_of
from ...passes.target import Target
from ...passes.tir.access import buffers_written
from ...passes.tir.structure import find_all, function_of, kernels
from ..absent import absent
from ..ir.module import IRModule
from ..tir.prim_func import PrimFunc

__all__ = ["Schedule", "TensorIntrin", "auto_schedule"]

ProgramT = TypeVar("ProgramT", PrimFunc, IRModule)
OpT = TypeVar("OpT", bound=Operation)


class Schedule(schedule.Schedule):
    """Reshapes a copy of a module's kernels, step by step. A lone kernel is called `main`.

    The handles that steps take and give are the `tir.for` and `tir.block` ops themselves.
    """

    def __init__(
        self,
        mod: IRModule | PrimFunc,
        *,
        seed: int | None = None,
        debug_mask: str | int = "none",
        error_render_level: str = "detail",
        enable_check: bool = True,
    ) -> None:
        """TVM's options have no effect: no step is random, and every step is always checked."""
        if not isinstance(mod, IRModule | PrimFunc):
            raise ScheduleError(
                f"a Schedule takes an IRModule or a PrimFunc, not {type(mod).__name__}"
            )
        self._original = IRModule({"main": mod}) if isinstance(mod, PrimFunc) else mod.clone()
        self._module = self._original.op.clone()
        verify(self._module)
        super().__init__(*kernels(self._module))

    if not TYPE_CHECKING:  # Which would then take any name for an attribute.

        def __getattr__(self, name: str) -> object:
            return absent("tenloom.tir.Schedule", super().__getattribute__)(name)

    @property
    def mod(self) -> IRModule:
        """The module as it is now. Later steps do not change it."""
        return IRModule(self._module.clone())

    def get_block(self, name: str, func_name: str | None = None) -> Any:
        """The block called `name`. The one that TVM calls "root" is the kernel itself."""
        if name == "root" and func_name in (None, *self.kernels):
            func = self.func if func_name is None else self.kernels[func_name]
            if all(each.label != name for each in find_all(func, tir.BlockOp)):
                return func
        return super().get_block(name, func_name)

    def get_child_blocks(self, block_or_loop: Any) -> list[tir.BlockOp]:
        """The outermost blocks in a loop, a block or the root."""
        if (root := self._as_root(block_or_loop)) is None:
            return super().get_child_blocks(block_or_loop)
        return [each for each in find_all(root, tir.BlockOp) if block_of(each) is None]

    def get_output_blocks(self, scope_block: Any) -> list[tir.BlockOp]:
        """The outermost blocks in a block or the root that write a parameter."""
        blocks = self.get_child_blocks(scope_block)
        return [it for it in blocks if set(buffers_written(it)) & set(function_of(it).buffers)]

    def annotate(self, block_or_loop: Any, ann_key: str, ann_val: object) -> None:
        """Attach a note. One on the root becomes the kernel's attribute, and is in no trace."""
        if (root := self._as_root(block_or_loop)) is None:
            super().annotate(block_or_loop, ann_key, ann_val)
        else:
            root.attributes |= to_attributes({ann_key: ann_val})

    def _as_root(self, handle: object) -> tir.FuncOp | None:
        handle = self.get_block(handle) if isinstance(handle, str) and handle == "root" else handle
        return next((func for func in self.kernels.values() if func is handle), None)

    def get(self, handle: OpT) -> OpT:
        """The loop or block that a handle stands for, which is the handle itself."""
        return handle

    def copy(self) -> Schedule:
        """An independent schedule that has taken the same steps. It has handles of its own."""
        copy = Schedule(self._original)
        self.trace.apply_to_schedule(copy)
        return copy

    def show(self) -> None:
        """Print the module and the steps that led to it."""
        self.mod.show()
        self.trace.show()


def auto_schedule(func: ProgramT, target: str | Target = "llvm") -> ProgramT:
    """A kernel, or each kernel of a module, with the default schedule for `target`."""
    sch = Schedule(func)
    for name in sch.kernels:
        sch.work_on(name)
        defaults.auto_schedule(sch, Target.parse(target))
    if isinstance(func, PrimFunc):
        return PrimFunc.from_op(sch.mod["main"].to_op(func.name))
    return sch.mod
