"""The command lines."""

try:
    from .. import runtime as runtime
except ImportError as error:  # It refuses this system, which a command says without a traceback.
    raise SystemExit(f"error: {error}") from None
