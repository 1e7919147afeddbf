"""Questions about Relay expressions."""

from ..frontend.relay.analysis import free_vars, post_order_visit

__all__ = ["free_vars", "post_order_visit"]
