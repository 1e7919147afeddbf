"""Operators as xDSL ops: constructors, named operands, and the folder."""

import numpy as np
import pytest
from xdsl.dialects import arith
from xdsl.folder import Folder
from xdsl.ir import Block

from tenloom import TenloomError
from tenloom.dialects import relay
from tenloom.dialects.relay.operators.arithmetic import AddOp
from tenloom.dialects.relay.operators.movement import ConcatenateOp
from tenloom.dialects.relay.operators.products import DenseOp, MatmulOp
from tenloom.dialects.text import make_context, tensor_attr


def values(*shapes):
    return Block(arg_types=[relay.Tensor(shape, "float32").type for shape in shapes]).args


def test_a_constructor_takes_operands_and_attributes_and_infers_the_type():
    a, b = values((2, 3), (4, 3))
    op = MatmulOp(a, b, transpose_b=True)
    assert (op.lhs, op.rhs, op.a, op.transpose_b) == (a, b, a, True)
    assert op.result.type == relay.Tensor((2, 4), "float32").type
    assert tuple(DenseOp(weight=b, data=a).operands) == (a, b)
    assert AddOp(op, op).rhs is op.result
    with pytest.raises(TenloomError, match="the reduction axes differ"):
        MatmulOp(a, b)


def test_every_operand_has_its_name():
    for kind in relay.OPERATORS.values():
        operands = values(*[()] * len(kind.operand_defs))
        op = kind.create(operands=operands, result_types=[relay.UNKNOWN])
        for parameter, operand in zip(kind.operand_defs, operands, strict=True):
            is_variadic = parameter.kind is parameter.VAR_POSITIONAL
            named = getattr(op, parameter.name)
            assert (named[0] if is_variadic else named) is operand, (kind.name, parameter.name)


def test_operands_may_be_many_or_left_out():
    a, b = values((2,), (3,))
    (parameter,) = ConcatenateOp.operand_defs
    assert tuple(getattr(ConcatenateOp(a, b), parameter.name)) == (a, b)
    kind = next(
        it
        for it in relay.OPERATORS.values()
        if it.operand_defs[-1:] and it.operand_defs[-1].default is None
    )
    assert getattr(kind.create(operands=[a]), kind.operand_defs[-1].name) is None


def test_the_folder_evaluates_an_operator_on_any_dialects_constants():
    a, b = np.arange(6, dtype="float32").reshape(2, 3), np.ones((3, 2), "float32")
    op = MatmulOp(relay.ConstantOp(a), arith.ConstantOp(tensor_attr(b)))
    _, (constant,) = Folder(make_context()).try_fold(op)
    assert (constant.array == a @ b).all()
