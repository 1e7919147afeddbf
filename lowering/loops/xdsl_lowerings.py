"""Two of xDSL's lowerings under their own names, completed for the ops that they cannot take."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects import affine, scf
from xdsl.dialects.builtin import AffineMapAttr, ModuleOp
from xdsl.ir import Operation
from xdsl.ir.affine import AffineBinaryOpExpr
from xdsl.ir.affine import AffineBinaryOpKind as Kind
from xdsl.transforms import convert_scf_to_cf, lower_affine

from .affine_to_scf import AffineToScf
from .scf_to_cf import ScfToCf


class LowerAffine(lower_affine.LowerAffinePass):
    """xDSL's pass, after `affine-to-scf` if it would miss an op, crash on one or get one wrong."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not all(_xdsl_lowers(it) for it in op.walk() if it.dialect_name() == "affine"):
            AffineToScf().apply(ctx, op)
        super().apply(ctx, op)


def _xdsl_lowers(op: Operation) -> bool:
    maps = [it.data for it in op.properties.values() if isinstance(it, AffineMapAttr)]
    parts = (part for map in maps for result in map.results for part in result.dfs())
    if any(isinstance(it, AffineBinaryOpExpr) and it.kind == Kind.Mod for it in parts):
        return False  # It would give the remainder of a negative number that number's sign.
    if isinstance(op, affine.ForOp):
        return all(len(map.results) == 1 and not map.num_dims + map.num_symbols for map in maps)
    if isinstance(op, affine.LoadOp | affine.StoreOp):
        return not op.map.data.num_symbols
    return isinstance(op, affine.ApplyOp | affine.YieldOp)


class ConvertScfToCf(convert_scf_to_cf.ConvertScfToCf):
    """xDSL's pass, after `scf-to-cf` if it would leave an op and split the body of that op."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        nests = (it for it in op.walk() if it.regions and it.dialect_name() == "scf")
        if not all(isinstance(it, scf.ForOp | scf.IfOp | scf.IndexSwitchOp) for it in nests):
            ScfToCf().apply(ctx, op)
        super().apply(ctx, op)
