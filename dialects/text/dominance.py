"""The check that every value is defined before it is used, which xDSL's verifier leaves out."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Block, ErasedSSAValue, Operation, OpResult, Region, SSAValue
from xdsl.parser import ForwardDeclaredValue
from xdsl.traits import IsolatedFromAbove

from ...runtime.errors import TenloomError
from ..locations import error_at, location_of


def check_dominance(root: Operation) -> None:
    """Raise at the first op inside `root` that uses a value which is not visible to it."""
    _check_regions(root, root, set())


def _check_regions(root: Operation, op: Operation, visible: set[SSAValue]) -> None:
    if op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
        visible = set()
    for region in op.regions:
        if region.first_block is not None:
            _check_region(root, region, visible)


def _check_region(root: Operation, region: Region, visible: set[SSAValue]) -> None:
    """Walk the dominator tree, with each block's values visible to the blocks below it."""
    children = _dominator_tree(region)
    work: list[Block | list[SSAValue]] = [next(iter(children))]
    while work:
        item = work.pop()
        if isinstance(item, Block):
            work.append(_check_block(root, item, visible))
            work.extend(children[item])
        else:
            visible.difference_update(item)


def _check_block(root: Operation, block: Block, visible: set[SSAValue]) -> list[SSAValue]:
    defined: list[SSAValue] = list(block.args)
    visible.update(defined)
    for op in block.ops:
        for index, operand in enumerate(op.operands):
            if operand in visible or _is_captured(root, op, operand):
                continue
            if not _is_in_graph(op, operand):
                raise _misuse(op, index, operand)
        if op.regions:
            _check_regions(root, op, visible)
        visible.update(op.results)
        defined.extend(op.results)
    return defined


def _is_captured(root: Operation, user: Operation, value: SSAValue) -> bool:
    """Whether `value` comes from outside the op being verified, and may do so."""
    if isinstance(value, ErasedSSAValue | ForwardDeclaredValue) or root.is_ancestor(value.owner):
        return False
    return _isolating_op(user, value) is None


def _is_in_graph(user: Operation, value: SSAValue) -> bool:
    """Whether `value` is in a block around `user` where order means nothing.

    That holds in a module and in an unknown op, as in MLIR, and among xDSL's e-graph classes.
    """
    if not isinstance(value, OpResult) or (block := value.op.parent) is None:
        return False
    if not block.is_ancestor(user) or _isolating_op(user, value) is not None:
        return False
    is_graph = isinstance(block.parent_op(), ModuleOp | UnregisteredOp)
    return is_graph or any(op.dialect_name() == "equivalence" for op in block.ops)


def _isolating_op(user: Operation, value: SSAValue) -> Operation | None:
    """The op, isolated from above, that holds `user` but not the definition of `value`."""
    parent = user.parent_op()
    while parent is not None and not parent.is_ancestor(value.owner):
        if parent.has_trait(IsolatedFromAbove, value_if_unregistered=False):
            return parent
        parent = parent.parent_op()
    return None


def _misuse(user: Operation, index: int, value: SSAValue) -> TenloomError:
    name = f"'%{value.name_hint}'" if value.name_hint else f"operand #{index} of '{user.name}'"
    if isinstance(value, ErasedSSAValue):
        return error_at(user, f"the op that defined {name} has been erased")
    if isinstance(value, ForwardDeclaredValue):
        # An op was given this stand-in after its own region had already defined the name.
        return error_at(user, f"{name} is defined only inside the op that uses it")
    owner = value.owner
    where = location_of(owner if isinstance(owner, Operation) else owner.parent_op())
    notes = [f"it is defined at {where}"] if where else []
    if (barrier := _isolating_op(user, value)) is not None:
        return error_at(user, f"{name} is defined outside the enclosing '{barrier.name}'", *notes)
    block = owner.parent if isinstance(owner, Operation) else owner
    if block is not None and block.is_ancestor(user):
        return error_at(user, f"{name} is used before it is defined", *notes)
    return error_at(user, f"the definition of {name} does not dominate this use", *notes)


def _successors(block: Block) -> list[Block]:
    targets = block.last_op.successors if block.last_op is not None else ()
    return [target for target in targets if target.parent is block.parent]


def reverse_postorder(region: Region) -> list[Block]:
    """The blocks that can run, each after those that dominate it."""
    entry = region.blocks[0]
    order: list[Block] = []
    seen = {entry}
    stack = [(entry, _successors(entry))]
    while stack:
        _, pending = stack[-1]
        if not pending:
            order.append(stack.pop()[0])
        elif (successor := pending.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, _successors(successor)))
    return order[::-1]


def _dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """The blocks that each block immediately dominates, entry first (Cooper, Harvey and Kennedy).

    Unreachable blocks are left out: as in MLIR, dominance means nothing there.
    """
    order = reverse_postorder(region)
    number = {block: index for index, block in enumerate(order)}
    edges = [(number[block], number[target]) for block in order for target in _successors(block)]
    parent = {0: 0}
    changed = True
    while changed:
        changed = False
        for source, target in edges:
            known = parent.get(target)
            dominator = source if known is None else _common_dominator(parent, source, known)
            if dominator != known:
                parent[target], changed = dominator, True
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for index in range(1, len(order)):
        children[order[parent[index]]].append(order[index])
    return children


def _common_dominator(parent: dict[int, int], first: int, second: int) -> int:
    while first != second:
        if first > second:
            first = parent[first]
        else:
            second = parent[second]
    return first
