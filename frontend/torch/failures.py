"""What PyTorch raises while it reads or traces a model, as a `TenloomError`."""

from __future__ import annotations

import warnings
from collections.abc import Generator
from contextlib import contextmanager

from ...runtime.errors import TenloomError


@contextmanager
def explained(failure: str) -> Generator[None, None, None]:
    """Tracing runs the user's code and PyTorch's, which raise what they like."""
    try:
        with warnings.catch_warnings():
            # PyTorch warns of its own use of old interfaces.
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            # `check_history` decides whether those matter.
            warnings.filterwarnings("ignore", "The tensor attribute.* assigned during export")
            yield
    except TenloomError:
        raise
    except Exception as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        # TorchScript's interpreter gives its traceback first.
        reason = lines[-1] if "TorchScript interpreter" in lines[0] else lines[0]
        # For sizes that cannot be as dynamic as asked, the lines after the first say why.
        details = lines[1:] if "Constraints violated" in reason else []
        notes = [line.strip(" -") for line in details if line.startswith("  - ")]
        raise TenloomError(f"{failure}: {reason}", notes=notes) from error
