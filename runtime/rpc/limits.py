"""The bounds that a server puts on its clients."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """What a server allows."""

    max_bytes: int = 2 << 30
    """For one message, for a connection's files together, and for its arrays together."""
    idle_seconds: float = 600
    call_seconds: float = 600
    connections: int = 16
