"""The graph optimiser: passes over the operators of both graph dialects."""
