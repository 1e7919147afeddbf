"""Which operators can be imported, and the check that a model uses no others."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable

from ...runtime.errors import TenloomError
from .converters import CONVERTERS, Converter
from .functions import schema_with_body
from .node import Opsets, domain_of, find_schema, qualified_name, subgraphs
from .protos import defs, pb

OLDEST_OPSET = 9

# Their function bodies need operators that are not supported.
_UNSUPPORTED_FUNCTIONS = {"SequenceMap"}

FunctionKey = tuple[str, str, str]


def opsets_of(imports: Iterable[pb.OperatorSetIdProto]) -> Opsets:
    return {domain_of(entry.domain): entry.version for entry in imports}


def local_functions(model: pb.ModelProto) -> dict[FunctionKey, pb.FunctionProto]:
    """The functions that a model defines, by the `function_key` of the nodes that call them."""
    return {(domain_of(it.domain), it.name, it.overload): it for it in model.functions}


def function_key(node: pb.NodeProto) -> FunctionKey:
    return domain_of(node.domain), node.op_type, node.overload


def schema_of(node: pb.NodeProto, opsets: Opsets) -> defs.OpSchema | None:
    """The schema of `node` at the version that `opsets` gives its domain."""
    domain = domain_of(node.domain)
    if (entry := CONVERTERS.get(qualified_name(node))) and entry.schema:
        return entry.schema
    if domain not in opsets:
        return None
    version = opsets[domain]
    if qualified_name(node) == "LayerNormalization":
        # ONNX Runtime had it first, and its optimiser writes it into models of any opset.
        version = max(version, 17)
    return find_schema(node.op_type, domain, version)


@functools.cache
def converter_for(schema: defs.OpSchema) -> Converter | None:
    """The converter for an operator, unless its function body is to be expanded."""
    return CONVERTERS.get(f"{schema.domain}.{schema.name}" if schema.domain else schema.name)


@functools.cache
def is_supported(schema: defs.OpSchema) -> bool:
    """Whether a version of an operator has a converter or a function body."""
    oldest = find_schema(schema.name, schema.domain, OLDEST_OPSET)
    if not schema.domain and oldest and schema.since_version < oldest.since_version:
        return False
    has_body = schema_with_body(schema) and schema.name not in _UNSUPPORTED_FUNCTIONS
    return bool(converter_for(schema) or has_body)


def check_support(model: pb.ModelProto, name: str) -> None:
    """Raise one error that lists every operator that is missing, with its count."""
    opsets, newest = opsets_of(model.opset_import), defs.schema_version_map()[""][1]
    if opsets.get("", newest) > newest:
        raise TenloomError(
            f"'{name}' uses opset {opsets['']}, but the installed onnx knows opsets up to {newest}",
            notes=["run: pip install --upgrade onnx"],
        )
    if missing := _missing_operators(model, opsets):
        lines = [
            f"  {op}: {count} {'node' if count == 1 else 'nodes'}"
            for op, count in missing.most_common()
        ]
        too_old = (
            f"the model has opset {opsets.get('')}, and the oldest supported is {OLDEST_OPSET}"
        )
        raise TenloomError(
            "\n".join([f"'{name}' uses operators that are not supported:", *lines]),
            notes=[too_old] if opsets.get("", newest) < OLDEST_OPSET else [],
        )


def _missing_operators(model: pb.ModelProto, opsets: Opsets) -> Counter[str]:
    missing: Counter[str] = Counter()
    functions, called = local_functions(model), set()
    pending = [(model.graph.node, opsets)]
    while pending:
        nodes, opsets = pending.pop()
        for node in nodes:
            pending += [(graph.node, opsets) for graph in subgraphs(node)]
            key = function_key(node)
            if key not in functions:
                schema = schema_of(node, opsets)
                missing[qualified_name(node)] += schema is None or not is_supported(schema)
            elif key not in called:
                called.add(key)
                function = functions[key]
                pending.append((function.node, {**opsets, **opsets_of(function.opset_import)}))
    return +missing
