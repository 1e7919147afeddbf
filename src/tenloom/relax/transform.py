"""Relax's passes. Those on graphs are Relay's, as one definition serves both dialects."""

from ..driver.adapters.relax_pipeline import FoldConstant as FoldConstant
from ..frontend.absent import absent as _absent
from ..frontend.transform.python_passes import relax_function_pass as function_pass  # noqa: F401
from ..frontend.transform.relax import FuseOpsByPattern as FuseOpsByPattern
from ..frontend.transform.relax import FusionPattern as FusionPattern
from ..frontend.transform.relax import PatternCheckContext as PatternCheckContext
from ..frontend.transform.relax_passes import AnnotateTIROpPattern as AnnotateTIROpPattern
from ..frontend.transform.relax_passes import BindParams as BindParams
from ..frontend.transform.relax_passes import BindSymbolicVars as BindSymbolicVars
from ..frontend.transform.relax_passes import CanonicalizeBindings as CanonicalizeBindings
from ..frontend.transform.relax_passes import DeadCodeElimination as DeadCodeElimination
from ..frontend.transform.relax_passes import DecomposeOpsForInference as DecomposeOpsForInference
from ..frontend.transform.relax_passes import FuseOps as FuseOps
from ..frontend.transform.relax_passes import FuseTIR as FuseTIR
from ..frontend.transform.relax_passes import LegalizeOps as LegalizeOps
from ..frontend.transform.relax_passes import dataflowblock_pass as dataflowblock_pass
from ..frontend.transform.relay import EliminateCommonSubexpr as EliminateCommonSubexpr
from ..frontend.transform.relay import LambdaLift as LambdaLift
from ..runtime.exports import exports as _exports

__all__ = _exports(globals())
__getattr__ = _absent(__name__)
