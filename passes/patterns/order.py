"""The order of the ops in a block, in constant time while the block is edited."""

from __future__ import annotations

from xdsl.ir import Block, Operation

from ...dialects.relay.effects import Guard


class Order:
    """Ranks that rise through each block. Whoever moves an op must `forget` it."""

    def __init__(self) -> None:
        self._ranks: dict[Operation, float] = {}
        self._guards: dict[Block, list[Operation]] = {}

    def rank(self, op: Operation) -> float:
        """A number that is less than the rank of each later op in the block of `op`."""
        if op not in self._ranks:
            self._rank_run(op)
        return self._ranks[op]

    def forget(self, op: Operation) -> None:
        self._ranks.pop(op, None)

    def guards(self, block: Block) -> list[Operation]:
        """The ops of `block` that bind or check sizes."""
        if block not in self._guards:
            self._guards[block] = [op for op in block.ops if op.has_trait(Guard)]
        return [op for op in self._guards[block] if op.parent is block]

    def _rank_run(self, op: Operation) -> None:
        """Spread the unranked ops around `op` between their ranked neighbours."""
        first = op
        while first.prev_op is not None and first.prev_op not in self._ranks:
            first = first.prev_op
        low = 0.0 if first.prev_op is None else self._ranks[first.prev_op]
        run, after = [], first
        while True:
            while after is not None and after not in self._ranks:
                run.append(after)
                after = after.next_op
            step = 1.0 if after is None else (self._ranks[after] - low) / (len(run) + 1)
            if after is None or step > 1e-6:
                break
            # There is no room left here, so take in as many ops again.
            for _ in range(len(run)):
                if after is not None:
                    run.append(after)
                    after = after.next_op
        self._ranks.update((it, low + step * number) for number, it in enumerate(run, start=1))
