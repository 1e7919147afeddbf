"""The type of the values in a pattern."""

from __future__ import annotations

from xdsl.ir import ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition


@irdl_attr_definition
class NodeType(ParametrizedAttribute, TypeAttribute):
    """Stands for whatever a pattern matches, or a replacement builds."""

    name = "dpl.node"


NODE = NodeType()
