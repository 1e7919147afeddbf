"""`Module`: a tree of layers and parameters, and its export as Relax functions."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import DTypeLike

from ...dialects.dtypes import canonical_dtype
from ...runtime.callers import as_dict, misuse, unexpected
from ..ir.block_builder import BlockBuilder
from ..ir.module import IRModule
from ..relax.expr import TensorStructInfo, Var
from ..relax.params import NUM_INPUT
from ..relax.sizes import Size
from .tensor import Parameter, Tensor, unwrap


@dataclass(frozen=True)
class TensorSpec:
    """The type of an input. A size that is text is symbolic."""

    shape: Sequence[Size]
    dtype: DTypeLike


class Module:
    """A model or a layer. Its attributes hold its parameters and its own layers."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._method("forward")(*args, **kwargs)

    def _method(self, name: str) -> Any:
        if not callable(method := getattr(self, name, None)):
            raise misuse(f"{type(self).__name__} has no method '{name}'")
        return method

    def _members(self) -> Iterable[tuple[str, object]]:
        return vars(self).items()

    def named_parameters(self, prefix: str = "") -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, under a path such as `layers.0.weight`."""
        found: dict[Parameter, str] = {}
        for name, member in self._members():
            if isinstance(member, Parameter):
                found.setdefault(member, prefix + name)
            elif isinstance(member, Module):
                for path, parameter in member.named_parameters(f"{prefix}{name}."):
                    found.setdefault(parameter, path)
        return ((path, parameter) for parameter, path in found.items())

    def parameters(self) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters())

    def state_dict(self) -> dict[str, Parameter]:
        return dict(self.named_parameters())

    def to(self, dtype: DTypeLike | None = None) -> None:
        """Change the dtype of the parameters, of the layers, and of an attribute `dtype`."""
        for _, member in self._members():
            if isinstance(member, Module | Parameter):
                member.to(dtype)
        if dtype is not None and isinstance(getattr(self, "dtype", None), str):
            self.dtype = canonical_dtype(dtype)

    def export_tvm(
        self, spec: Mapping[str, Mapping[str, TensorSpec]]
    ) -> tuple[IRModule, list[tuple[str, Parameter]]]:
        """A function for each method in `spec`, and the parameters that follow their inputs."""
        builder, parameters = BlockBuilder(), list(self.named_parameters())
        for path, parameter in parameters:
            parameter._expr = Var(path.replace(".", "_"), parameter._expr.struct_info)
        weights = [parameter._expr for _, parameter in parameters]
        for name, types in as_dict(spec, "methods").items():
            inputs = self._inputs(name, as_dict(types, "inputs"))
            params: list[Any] = [*inputs.values(), *weights]
            with builder.function(name, params, {NUM_INPUT: len(inputs)}):
                with builder.dataflow():
                    tensors = {key: Tensor(_expr=var) for key, var in inputs.items()}
                    output = builder.emit_output(unwrap(self._method(name)(**tensors)))
                builder.emit_func_output(output)
        return builder.finalize(), parameters

    def _inputs(self, name: str, types: Mapping[str, object]) -> dict[str, Var]:
        """A variable for each input, in the order of the method's parameters."""
        signature = inspect.signature(self._method(name))
        order = list(signature.parameters)
        if unknown := [key for key in types if key not in order]:
            raise misuse(f"the method '{name}' has no parameter '{unknown[0]}'")
        try:
            signature.bind(**types)
        except TypeError as error:
            raise misuse(f"the spec does not fit the method '{name}': {error}") from None
        inputs: dict[str, Var] = {}
        for key in (it for it in order if it in types):
            if not isinstance(type_ := types[key], TensorSpec):
                raise unexpected(type_, f"an nn.spec.Tensor for '{key}'")
            inputs[key] = Var(key, TensorStructInfo(type_.shape, type_.dtype))
        return inputs


class ModuleList(Module):
    """Layers by position. Called, it runs them in turn."""

    def __init__(self, modules: Iterable[Module]) -> None:
        self.modules = list(modules)

    def _members(self) -> Iterable[tuple[str, object]]:
        return ((str(at), module) for at, module in enumerate(self.modules))

    def __iter__(self) -> Iterator[Module]:
        return iter(self.modules)

    def __getitem__(self, index: int) -> Module:
        return self.modules[index]

    def __len__(self) -> int:
        return len(self.modules)

    def append(self, module: Module) -> None:
        self.modules.append(module)

    def forward(self, x: Tensor) -> Tensor:
        for module in self.modules:
            x = module(x)
        return x
