"""One op for each primitive. The primitives themselves say what their arguments mean."""

from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from .ops import StepOp

_SUMMARIES = {
    "get_block": "The block of a name.",
    "get_blocks": "Every block.",
    "get_loops": "The loops around a block.",
    "get_all_loops": "Every loop.",
    "get_child_blocks": "The outermost blocks in a loop or a block.",
    "get_producers": "The earlier blocks that write what a block reads.",
    "get_consumers": "The later blocks that read what a block writes.",
    "split": "Replace a loop by a nest of loops.",
    "fuse": "Replace a nest of loops by one.",
    "reorder": "Permute the loops of a nest.",
    "merge": "Join loops of one extent that follow each other.",
    "loop_partition": "Cut a loop into consecutive pieces.",
    "add_unit_loop": "Wrap a loop or a block in a loop of one iteration.",
    "parallel": "Share a loop among threads.",
    "vectorize": "Run a loop as the lanes of vectors.",
    "unroll": "Copy a loop's body for each iteration.",
    "bind": "Run a loop along an axis of a GPU.",
    "annotate": "Attach a note to a loop or a block.",
    "unannotate": "Remove a note.",
    "cache_read": "Read a buffer through scratch.",
    "cache_write": "Write a buffer through scratch.",
    "cache_widened": "Read narrow integers through scratch of wider ones.",
    "reindex": "Stage a buffer through scratch that plain axes index.",
    "reindex_cache_read": "Read a buffer through scratch that a map of the axes indexes.",
    "reindex_cache_write": "Write a buffer through scratch that a map of the axes indexes.",
    "compute_at": "Move a producer under a consumer's loop.",
    "reverse_compute_at": "Move a consumer under a producer's loop.",
    "compute_inline": "Merge a producer into its consumers.",
    "reverse_compute_inline": "Merge a consumer into its producer.",
    "decompose_reduction": "Make a reduction's init a block of its own.",
    "rfactor": "Split a reduction into partial results.",
    "transform_layout": "Move the elements of a buffer.",
    "transform_block_layout": "Give a block new axes.",
    "tile_attention": "Run the stages of attention as one nest, which keeps no matrix of scores.",
    "bind_attention": "Run the stages of attention as one launch on a GPU.",
    "round_up": "Lengthen spatial axes by repeating their last points.",
    "pad_einsum": "Lengthen the axes of a contraction with zeros.",
    "decompose_padding": "Separate a padding stage's fill from its copy.",
    "storage_align": "Constrain a stride of a scratch buffer.",
    "set_scope": "Relabel a scratch buffer.",
    "blockize": "Wrap a loop nest in a block.",
    "tensorize": "Replace a loop nest by a kernel that does the same.",
}
_RETURN_LISTS = {
    "get_blocks",
    "get_loops",
    "get_all_loops",
    "get_child_blocks",
    "get_producers",
    "get_consumers",
    "split",
    "loop_partition",
}


def _define(primitive: str, summary: str) -> type[StepOp]:
    members = {
        "__doc__": summary,
        "__module__": __name__,
        "name": f"schedule.{primitive}",
        "RETURNS_LIST": primitive in _RETURN_LISTS,
        "__annotations__": {"RETURNS_LIST": ClassVar[bool]},
    }
    return irdl_op_definition(type(primitive.title().replace("_", "") + "Op", (StepOp,), members))


STEP_OPS = {primitive: _define(primitive, summary) for primitive, summary in _SUMMARIES.items()}
"""The ops by the names of their primitives."""
