"""Running models on another machine."""

from .runtime.rpc.client import RPCSession, connect
from .runtime.rpc.server import Server

__all__ = ["RPCSession", "Server", "connect"]
