"""Compiling and running Relay, under the module name that TVM has for it."""

from ..frontend.relay.binding import bind_params_by_name
from ..frontend.relay.build import build
from ..frontend.relay.executor import create_executor

__all__ = ["bind_params_by_name", "build", "create_executor"]
