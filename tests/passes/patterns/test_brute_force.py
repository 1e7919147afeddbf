"""The matcher against one that tries every assignment, on small random graphs.

The reference works on tuples and shares no code with the matcher. A graph is a list of
`(op, operands)`, and a value is a position in it.
"""

import itertools
import random

import pytest

from tenloom.dialects.text import parse_module
from tenloom.passes.patterns.from_dpl import LoadedPattern
from tenloom.passes.patterns.matcher import Matcher
from tenloom.passes.patterns.order import Order
from tenloom.relax.dpl import PatternContext, is_const, is_op, wildcard

ARITY = {"add": 2, "subtract": 2, "exp": 1}
LEAVES = [("x", ()), ("y", ()), ("constant", ())]


def random_graph(rng, graph):
    nodes = list(LEAVES)
    for _ in range(rng.randint(2, 5)):
        op = rng.choice(list(ARITY))
        nodes.append((op, tuple(rng.randrange(len(nodes)) for _ in range(ARITY[op]))))
    outputs = sorted({len(nodes) - 1, rng.randrange(len(LEAVES), len(nodes))})
    names = ["%x", "%y", *(f"%v{index}" for index in range(2, len(nodes)))]
    lines = ["%v2 = relay.constant dense<1.0> : tensor<4x4xf32>"]
    for name, (op, operands) in list(zip(names, nodes, strict=True))[len(LEAVES) :]:
        lines.append(f"{name} = relay.{op}({', '.join(names[it] for it in operands)})")
    g = graph("\n".join([*lines, ", ".join(names[it] for it in outputs)]))
    return nodes, outputs, g, [getattr(g, name[1:]) for name in names]


def orders(op, operands):
    return {operands, operands[::-1]} if op == "add" else {operands}


def random_tree(rng, depth, variables):
    kind = rng.choice(["call"] * 4 + ["or", "and", "not", "leaf"]) if depth else "leaf"
    if kind == "leaf":
        return rng.choice([("any",), ("constant",), *(("variable", it) for it in variables * 2)])
    if kind == "not":
        return kind, random_tree(rng, depth - 1, [])
    if kind != "call":
        return kind, *(random_tree(rng, depth - 1, variables) for _ in range(2))
    op = rng.choice(list(ARITY))
    return kind, op, *(random_tree(rng, depth - 1, variables) for _ in range(ARITY[op]))


def tree_holds(tree, value, nodes, assignment):
    def holds(part, at=value):
        return tree_holds(part, at, nodes, assignment)

    op, operands = nodes[value]
    match tree:
        case ("call", wanted, *args):
            return op == wanted and any(all(map(holds, args, it)) for it in orders(op, operands))
        case ("or", left, right):
            return holds(left) or holds(right)
        case ("and", left, right):
            return holds(left) and holds(right)
        case ("not", inner):
            return not holds(inner)
        case ("variable", index):
            return assignment[index] == value
    return tree == ("any",) or op == "constant"


def tree_pattern(tree, variables):
    parts = [tree_pattern(it, variables) for it in tree if isinstance(it, tuple)]
    return {
        "call": lambda: is_op(tree[1])(*parts),
        "or": lambda: parts[0] | parts[1],
        "and": lambda: parts[0] & parts[1],
        "not": lambda: ~parts[0],
        "variable": lambda: variables[tree[1]],
        "any": wildcard,
        "constant": is_const,
    }[tree[0]]()


def through_dpl(pattern):
    return LoadedPattern(parse_module(pattern.mlir()).ops.first).pattern


@pytest.mark.parametrize("seed", range(2))
def test_node_patterns(graph, seed):
    rng, outcomes = random.Random(seed), []
    for _ in range(15):
        nodes, _, _, values = random_graph(rng, graph)
        assignments = list(itertools.product(range(len(nodes)), repeat=2))
        for _ in range(10):
            tree = random_tree(rng, rng.randint(1, 3), [0, 1])
            pattern = tree_pattern(tree, [wildcard(), wildcard()])
            reread = through_dpl(pattern)
            for index, value in enumerate(values):
                expected = any(tree_holds(tree, index, nodes, it) for it in assignments)
                assert pattern.match(value) == reread.match(value) == expected, (nodes, index, tree)
                outcomes.append(expected)
    assert 0.05 < sum(outcomes) / len(outcomes) < 0.95


def random_constraints(rng):
    """Nodes as `(ops or None, operand nodes or None)`, and edges as `(from, to, only, index)`."""
    specs = []
    for _ in range(rng.randint(2, 4)):
        op = rng.choice([None, *ARITY])
        is_spelt_out = op and specs and rng.random() < 0.4
        args = tuple(rng.randrange(len(specs)) for _ in range(ARITY[op])) if is_spelt_out else None
        specs.append((op, args))
    edges = [
        (
            *sorted(rng.sample(range(len(specs)), 2)),
            rng.random() < 0.3,
            rng.choice([None, None, 0, 1]),
        )
        for _ in range(rng.randint(1, 2))
    ]
    return specs, edges


def all_assignments(nodes, outputs, specs, edges):
    mentioned = {index for index, (op, _) in enumerate(specs) if op}
    mentioned |= {it for edge in edges for it in edge[:2]} | {
        it for _, args in specs for it in args or ()
    }
    visible = {it for _, operands in nodes for it in operands} | set(range(2, len(nodes)))
    for chosen in itertools.product(visible, repeat=len(mentioned)):
        at = dict(zip(sorted(mentioned), chosen, strict=True))
        exclusive = [value for value in chosen if nodes[value][0] != "constant"]
        if len(set(exclusive)) < len(exclusive):
            continue
        if all(node_holds(specs[it], nodes[at[it]], at) for it in at) and all(
            edge_holds(edge, at, nodes, outputs) for edge in edges
        ):
            yield tuple(at.items())


def node_holds(spec, node, at):
    op, args = spec
    return op in (None, node[0]) and (args is None or tuple(at[it] for it in args) in orders(*node))


def edge_holds(edge, at, nodes, outputs):
    producer, consumer, only, index = edge
    value, operands = at[producer], nodes[at[consumer]][1]
    users = [user for user, (_, used) in enumerate(nodes) if value in used]
    is_alone = len(users) == 1 and value not in outputs
    return value in (operands if index is None else operands[index : index + 1]) and (
        is_alone or not only
    )


@pytest.mark.parametrize("seed", range(2))
def test_graph_patterns(graph, seed):
    rng, found_any = random.Random(seed), 0
    for _ in range(15):
        nodes, outputs, g, values = random_graph(rng, graph)
        for _ in range(12):
            specs, edges = random_constraints(rng)
            patterns = []
            with PatternContext() as ctx:
                for op, args in specs:
                    operands = [None] if args is None else [patterns[it] for it in args]
                    patterns.append(is_op(op)(*operands) if op else wildcard())
                for producer, consumer, only, index in edges:
                    join = patterns[producer].only_used_by if only else patterns[producer].used_by
                    join(patterns[consumer], index)
            found = [
                tuple(
                    (index, values.index(match[it]))
                    for index, it in enumerate(patterns)
                    if it in match
                )
                for match in ctx.match_all(g.block)
            ]
            expected = sorted(all_assignments(nodes, outputs, specs, edges))
            assert sorted(found) == expected, (nodes, outputs, specs, edges)
            reread = through_dpl(ctx).distinct_matches(Matcher(), g.block.block, Order())
            assert len(list(reread)) == len(expected)
            found_any += bool(expected)
    assert found_any > 10
