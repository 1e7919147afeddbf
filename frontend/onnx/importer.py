"""A model's inputs become the parameters of a Relay function, its nodes the body."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, Sequence

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr

from ...dialects.relay import FuncOp, Tensor
from ...dialects.relay.types import is_anonymous
from ...dialects.signature import RESULT_NAMES
from ...dialects.state import StateRequest, declare_state, paired_positions
from ...dialects.symbolic import Expr, as_expr, fresh_name, symbol
from ...runtime.arguments import as_array
from ...runtime.errors import TenloomError
from ...runtime.shapes import Shapes
from ...runtime.signature import Parameter
from ..importing.builder import Builder
from ..importing.function import input_shape, main_function
from ..importing.values import UndecidedError, Value, constant
from .graph import Scope
from .loading import ModelFile, dtype_name
from .node import Datum
from .protos import pb
from .support import check_support, local_functions, opsets_of

MAX_SPECIALIZED_ELEMENTS = 32
"""Only an input this small, and of rank 0 or 1, is taken for a shape, an axis or the like."""


class SpecializationNeededError(TenloomError):
    """The model can be imported only for given values of some inputs, or for given sizes."""

    def __init__(self, cause: UndecidedError, inputs: Mapping[str, Tensor]) -> None:
        self.inputs = inputs
        self.values = {origin for origin in cause.origins if isinstance(origin, str)}
        self.sizes = {str(origin) for origin in cause.origins if isinstance(origin, Expr)}
        needs = [f"the value of input '{name}'" for name in sorted(self.values)]
        needs += [f"the size '{name}'" for name in sorted(self.sizes)]
        super().__init__(
            f"this node can be imported only when {' and '.join(needs)} is known",
            cause.location,
            [
                "tenloom.compile and tenloom run specialise the model as it is called",
                "from_onnx takes inputs' values in `values`, and their shapes in `shape`",
            ],
        )


def import_model(
    file: ModelFile,
    shapes: Shapes | None = None,
    values: Mapping[str, object] | None = None,
    weights: Mapping[str, np.ndarray] | None = None,
    state: StateRequest = False,
) -> ModuleOp:
    """The module whose `main` is the model. `weights` are the initializers to make parameters."""
    model, builder = file.proto, Builder()
    for given in (shapes, values):
        _check_names(file, given or {})
    check_support(model, file.name)
    inputs = _Inputs(builder, file, shapes or {}).tensors()
    bound: dict[str, Datum] = {
        name: _input_constant(name, inputs[name], value) for name, value in (values or {}).items()
    }
    params = {name: tensor for name, tensor in inputs.items() if name not in bound}
    outputs = [str(it.name) for it in model.graph.output]
    builder.kept = set(paired_positions(state, list(params), outputs))
    builder.specializable = {name for name, tensor in params.items() if is_small(tensor)}
    builder.specializable |= {size for it in params.values() for size in it.shape if size.name}
    params |= {name: Tensor(it.shape, it.dtype.name) for name, it in (weights or {}).items()}
    for position, (name, tensor) in enumerate(params.items()):
        bound[name] = Value(tensor, builder.block.insert_arg(tensor.type, position), [name])
    scope = Scope(file, local_functions(model), opsets_of(model.opset_import), ChainMap(bound))
    try:
        with builder.active():
            function = _function(list(params), scope.convert_graph(model.graph))
    except UndecidedError as error:
        if error.origins and error.origins <= builder.specializable and not state:
            raise SpecializationNeededError(error, inputs) from None
        error.notes.append(
            "it may depend on sizes, and on inputs that are scalars or short vectors"
        )
        raise TenloomError(error.message, error.location, error.notes) from None
    function.attributes[RESULT_NAMES] = ArrayAttr(map(StringAttr, outputs))
    declare_state(function, state)
    return ModuleOp([function])


def _function(names: Sequence[str], outputs: Sequence[Datum]) -> FuncOp:
    tensors = [output for output in outputs if isinstance(output, Value)]
    if len(tensors) < len(outputs):
        raise TenloomError("an output of the model is a sequence or an optional, not a tensor")
    return main_function(names, tensors)


def _run_time_inputs(file: ModelFile) -> list[pb.ValueInfoProto]:
    """Old models list their initializers among the inputs."""
    graph = file.proto.graph
    initialized = {tensor.name for tensor in graph.initializer}
    initialized |= {sparse.values.name for sparse in graph.sparse_initializer}
    return [info for info in graph.input if info.name not in initialized]


def _check_names(file: ModelFile, given: object) -> None:
    known = [str(info.name) for info in _run_time_inputs(file)]
    notes = [f"its inputs are {', '.join(known) or 'none'}"]
    if not isinstance(given, Mapping):
        kind = type(given).__name__
        message = f"shapes and values are given by the names of inputs, not as {kind}"
        raise TenloomError(message, notes=notes)
    for name in given:
        if name not in known:
            raise TenloomError(f"'{file.name}' has no input '{name}'", notes=notes)


class _Inputs:
    """The types of a model's inputs. A size that is given for a named dimension holds for all."""

    def __init__(self, builder: Builder, file: ModelFile, shapes: Shapes) -> None:
        self.builder, self.infos, self.shapes = builder, _run_time_inputs(file), shapes
        self.sizes: dict[str, Expr] = {}

    def tensors(self) -> dict[str, Tensor]:
        given_first = sorted(self.infos, key=lambda info: info.name not in self.shapes)
        tensors = {info.name: self._tensor(info) for info in given_first}
        return {info.name: tensors[info.name] for info in self.infos}

    def _tensor(self, info: pb.ValueInfoProto) -> Tensor:
        if not info.type.HasField("tensor_type"):
            raise TenloomError(f"input '{info.name}' is not a tensor")
        declared, dtype = info.type.tensor_type, dtype_name(info.type.tensor_type.elem_type)
        if info.name in self.shapes:
            return Tensor(self._given_shape(info, self.shapes[info.name]), dtype)
        if not declared.HasField("shape"):
            note = f"give its shape, as in shapes={{'{info.name}': (1, 3)}}"
            raise TenloomError(f"the model does not state the rank of '{info.name}'", notes=[note])
        return Tensor(map(self._size, declared.shape.dim), dtype)

    def _given_shape(self, info: pb.ValueInfoProto, given: Sequence[int]) -> Sequence[Expr]:
        shape, declared = list(map(as_expr, input_shape(info.name, given))), info.type.tensor_type
        pairs = list(zip(declared.shape.dim, shape, strict=False))
        self.sizes |= {dim.dim_param: size for dim, size in pairs if _is_named(dim)}
        is_clash = any(_is_fixed(dim) and size != dim.dim_value for dim, size in pairs)
        if is_clash or (declared.HasField("shape") and len(declared.shape.dim) != len(shape)):
            dims = ", ".join(it.dim_param or str(it.dim_value) for it in declared.shape.dim)
            raise TenloomError(f"input '{info.name}' has the shape ({dims}), not {tuple(given)}")
        return shape

    def _size(self, dim: pb.TensorShapeProto.Dimension) -> Expr:
        if _is_fixed(dim):
            return as_expr(dim.dim_value)
        if not _is_named(dim):
            return self.builder.fresh_size()
        if dim.dim_param not in self.sizes:
            hint = str(dim.dim_param)
            if is_anonymous(symbol(fresh_name(hint))):
                hint += "_"
            self.sizes[dim.dim_param] = symbol(fresh_name(hint, {*map(str, self.sizes.values())}))
        return self.sizes[dim.dim_param]


def _is_fixed(dim: pb.TensorShapeProto.Dimension) -> bool:
    return dim.HasField("dim_value") and dim.dim_value >= 0


def _is_named(dim: pb.TensorShapeProto.Dimension) -> bool:
    return dim.dim_param not in ("", "?", "None", "-1")


def is_small(tensor: Tensor) -> bool:
    """Whether `tensor` may be a shape, an axis or the like."""
    count = tensor.size.constant
    return tensor.ndim <= 1 and count is not None and count <= MAX_SPECIALIZED_ELEMENTS


def _input_constant(name: str, tensor: Tensor, value: object) -> Value:
    array = as_array(Parameter("input", name, tensor.dtype), value, "input").astype(tensor.dtype)
    pairs = zip(tensor.shape, array.shape, strict=False)
    if array.ndim != tensor.ndim or any(size.constant not in (None, it) for size, it in pairs):
        raise TenloomError(f"input '{name}' must be {tensor}, but has the shape {array.shape}")
    return constant(array, name=name)
