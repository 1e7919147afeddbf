"""TVM's names for its errors. Each is `TenloomError`."""

from .runtime.errors import TenloomError as DiagnosticError
from .runtime.errors import TenloomError as InternalError
from .runtime.errors import TenloomError as TVMError

__all__ = ["DiagnosticError", "InternalError", "TVMError"]
