"""One op for each primitive. The primitives themselves say what their arguments mean."""

from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from .ops import StepOp


@irdl_op_definition
class GetBlockOp(StepOp):
    """The block of a name."""

    name = "schedule.get_block"


@irdl_op_definition
class GetBlocksOp(StepOp):
    """Every block."""

    name = "schedule.get_blocks"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class GetLoopsOp(StepOp):
    """The loops around a block."""

    name = "schedule.get_loops"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class GetAllLoopsOp(StepOp):
    """Every loop."""

    name = "schedule.get_all_loops"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class GetChildBlocksOp(StepOp):
    """The outermost blocks in a loop or a block."""

    name = "schedule.get_child_blocks"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class GetProducersOp(StepOp):
    """The earlier blocks that write what a block reads."""

    name = "schedule.get_producers"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class GetConsumersOp(StepOp):
    """The later blocks that read what a block writes."""

    name = "schedule.get_consumers"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class SplitOp(StepOp):
    """Replace a loop by a nest of loops."""

    name = "schedule.split"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class FuseOp(StepOp):
    """Replace a nest of loops by one."""

    name = "schedule.fuse"


@irdl_op_definition
class ReorderOp(StepOp):
    """Permute the loops of a nest."""

    name = "schedule.reorder"


@irdl_op_definition
class MergeOp(StepOp):
    """Join loops of one extent that follow each other."""

    name = "schedule.merge"


@irdl_op_definition
class LoopPartitionOp(StepOp):
    """Cut a loop into consecutive pieces."""

    name = "schedule.loop_partition"
    RETURNS_LIST: ClassVar[bool] = True


@irdl_op_definition
class AddUnitLoopOp(StepOp):
    """Wrap a loop or a block in a loop of one iteration."""

    name = "schedule.add_unit_loop"


@irdl_op_definition
class ParallelOp(StepOp):
    """Share a loop among threads."""

    name = "schedule.parallel"


@irdl_op_definition
class VectorizeOp(StepOp):
    """Run a loop as the lanes of vectors."""

    name = "schedule.vectorize"


@irdl_op_definition
class UnrollOp(StepOp):
    """Copy a loop's body for each iteration."""

    name = "schedule.unroll"


@irdl_op_definition
class AnnotateOp(StepOp):
    """Attach a note to a loop or a block."""

    name = "schedule.annotate"


@irdl_op_definition
class UnannotateOp(StepOp):
    """Remove a note."""

    name = "schedule.unannotate"


@irdl_op_definition
class CacheReadOp(StepOp):
    """Read a buffer through scratch."""

    name = "schedule.cache_read"


@irdl_op_definition
class CacheWriteOp(StepOp):
    """Write a buffer through scratch."""

    name = "schedule.cache_write"


@irdl_op_definition
class ReindexOp(StepOp):
    """Stage a buffer through scratch that plain axes index."""

    name = "schedule.reindex"


@irdl_op_definition
class ComputeAtOp(StepOp):
    """Move a producer under a consumer's loop."""

    name = "schedule.compute_at"


@irdl_op_definition
class ReverseComputeAtOp(StepOp):
    """Move a consumer under a producer's loop."""

    name = "schedule.reverse_compute_at"


@irdl_op_definition
class ComputeInlineOp(StepOp):
    """Merge a producer into its consumers."""

    name = "schedule.compute_inline"


@irdl_op_definition
class ReverseComputeInlineOp(StepOp):
    """Merge a consumer into its producer."""

    name = "schedule.reverse_compute_inline"


@irdl_op_definition
class DecomposeReductionOp(StepOp):
    """Make a reduction's init a block of its own."""

    name = "schedule.decompose_reduction"


@irdl_op_definition
class RfactorOp(StepOp):
    """Split a reduction into partial results."""

    name = "schedule.rfactor"


@irdl_op_definition
class TransformLayoutOp(StepOp):
    """Move the elements of a buffer."""

    name = "schedule.transform_layout"


@irdl_op_definition
class TransformBlockLayoutOp(StepOp):
    """Give a block new axes."""

    name = "schedule.transform_block_layout"


@irdl_op_definition
class RoundUpOp(StepOp):
    """Lengthen spatial axes by repeating their last points."""

    name = "schedule.round_up"


@irdl_op_definition
class PadEinsumOp(StepOp):
    """Lengthen the axes of a contraction with zeros."""

    name = "schedule.pad_einsum"


@irdl_op_definition
class DecomposePaddingOp(StepOp):
    """Separate a padding stage's fill from its copy."""

    name = "schedule.decompose_padding"


@irdl_op_definition
class StorageAlignOp(StepOp):
    """Constrain a stride of a scratch buffer."""

    name = "schedule.storage_align"


@irdl_op_definition
class SetScopeOp(StepOp):
    """Relabel a scratch buffer."""

    name = "schedule.set_scope"


@irdl_op_definition
class BlockizeOp(StepOp):
    """Wrap a loop nest in a block."""

    name = "schedule.blockize"


@irdl_op_definition
class TensorizeOp(StepOp):
    """Replace a loop nest by a kernel that does the same."""

    name = "schedule.tensorize"


STEP_OPS: dict[str, type[StepOp]] = {
    op.name.removeprefix("schedule."): op
    for op in list(globals().values())
    if isinstance(op, type) and issubclass(op, StepOp) and op is not StepOp
}
"""The ops by the names of their primitives."""
