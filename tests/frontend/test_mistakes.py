"""A wrong argument to the Python interface gets an error that says what was expected."""

import numpy as np
import pytest

import tenloom
from tenloom import relax, relay, te, tir
from tenloom.passes.patterns import RuleSet, captures, ops, rule
from tenloom.relax import dpl
from tenloom.relay import transform
from tenloom.transform import PassContext, Sequential

x = relay.var("x", shape=(2, 2))
r = relax.Var("r", relax.TensorStructInfo((2, 2)))
MODULE = tenloom.IRModule.from_expr(relay.exp(x))


def add_unknown_sizes(left, right):
    a, b = (relay.var(name, shape=(relay.Any(),)) for name in "ab")
    tenloom.compile(relay.Function([a, b], a + b))(np.ones(left, "f4"), np.ones(right, "f4"))


def sequence_of_a_misspelt_name():
    with PassContext(required_pass=["FuseOp"]):
        Sequential([])(MODULE)


MISTAKES = [
    ("call it: InferType", lambda: Sequential([transform.InferType])),
    ("call it: FuseOps", lambda: Sequential([transform.FuseOps])),
    ("as_pass", lambda: Sequential([RuleSet()])),
    ("to return an IRModule, but found NoneType", lambda: Sequential([lambda _: None])(MODULE)),
    ("did you mean 'fuse-ops'", sequence_of_a_misspelt_name),
    ("a string as the name of a pass", lambda: PassContext(disabled_pass=[transform.FuseOps()])),
    ("a list of parameters, but found Var", lambda: relay.Function(x, x)),
    ("a list of parameters, but found Var", lambda: relax.Function(r, r)),
    ("a list of arguments", lambda: relay.Call(relay.op.get("exp"), x)),
    ("a list of types", lambda: relay.TupleType(relay.scalar_type("bool"))),
    ("a dict of arrays", lambda: relay.build(MODULE, params=[1])),
    ("'lhs' is missing", lambda: relay.add(None, x)),
    ("but no 'x3'", lambda: relax.op.add(x1=r, x3=r)),
    ("'axis' must be int, not None", lambda: relay.concatenate([x, x], axis=None)),
    ("finite numbers", lambda: relay.arange(0, float("inf"))),
    ("an expression with the free variables %x", lambda: relay.create_executor().evaluate(x + x)),
    (
        "the function has no parameter 'y'",
        lambda: relay.create_executor(mod=MODULE, params={"y": 1}).evaluate(),
    ),
    (
        r"add: the shapes do not broadcast: a size given as \?[^(]*$",
        lambda: add_unknown_sizes(0, 1),
    ),
    ("a VarBinding", lambda: relax.Function([r], relax.SeqExpr([relax.BindingBlock([r])], r))),
    ("relax.build", lambda: relax.VirtualMachine(MODULE)),
    ("a list of patterns", lambda: dpl.is_tuple(dpl.wildcard())),
    (r"is_const\(1\)", lambda: dpl.wildcard() + 1),
    ("a function as the rewriter", lambda: dpl.rewrite_call(dpl.wildcard(), MODULE, print)),
    ("a dict of patterns", lambda: dpl.FusionPattern("name", dpl.wildcard(), print)),
    ("pass its `op`", lambda: RuleSet().apply(MODULE)),
    ("a list of tensors", lambda: te.create_prim_func(3)),
    ("a PrimFunc", lambda: tir.interpret(MODULE)),
]


@pytest.mark.parametrize(("message", "mistake"), MISTAKES, ids=[it for it, _ in MISTAKES])
def test_a_mistake_is_explained(message, mistake):
    with pytest.raises(tenloom.TenloomError, match=message):
        mistake()


def test_a_pass_made_of_rules_runs_in_a_sequence_unless_it_is_disabled():
    (operand,) = captures("operand")
    rules = RuleSet(rule(ops.exp(operand))(lambda operand: ops.tanh(operand)))
    sequence = Sequential([rules.as_pass("exp-to-tanh")])
    assert "tanh" in str(sequence(MODULE))
    with PassContext(disabled_pass=["ExpToTanh"]):
        assert "tanh" not in str(sequence(MODULE))


def test_an_operator_has_the_name_that_its_language_gives_it():
    in_relay, in_relax = relay.transpose(x).op, relax.op.permute_dims(r).op
    assert (in_relay.name, in_relax.name) == ("transpose", "relax.permute_dims")
    assert in_relay == in_relax == tenloom.ir.Op.get("relax.permute_dims")
    call = relax.call_tir(relax.GlobalVar("kernel"), r, r.struct_info)
    assert call.op == tenloom.ir.Op.get("relax.call_tir") != in_relax
