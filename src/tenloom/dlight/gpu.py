"""TVM's rules for a GPU. They are one rule here, which picks the recipe that suits a kernel."""

from ..frontend.transform.dlight import ScheduleRule as _Rule

Fallback = GEMV = GeneralReduction = Matmul = Reduction = Transpose = _Rule

__all__ = ["GEMV", "Fallback", "GeneralReduction", "Matmul", "Reduction", "Transpose"]
