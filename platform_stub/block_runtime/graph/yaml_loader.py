"""PyYAML on its C parser, with the scalars of YAML 1.2, a limit on depth, and no key twice."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from yaml import AliasEvent, MappingNode, Node, ScalarNode
from yaml.composer import Composer, ComposerError
from yaml.constructor import SafeConstructor
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import BaseResolver

MAX_DEPTH = 64
_TAG = "tag:yaml.org,2002:"
# A date stays as it was typed: only the pin that takes it knows what it means.
_SCALARS = re.compile(
    r"""(?P<null> ~|null|Null|NULL| )
    | (?P<bool> true|True|TRUE|false|False|FALSE )
    | (?P<int> [-+]? (?: [0-9](?:_?[0-9])* | 0b[01]+ | 0o[0-7]+ | 0x[0-9a-fA-F]+ ) )
    | (?P<float> [-+]? (?: [0-9](?:_?[0-9])* (?:\.[0-9_]*)? (?:[eE][-+]?[0-9]+)?
        | \.[0-9]+ (?:[eE][-+][0-9]+)? | \.(?:inf|Inf|INF) ) | \.(?:nan|NaN|NAN) )
    | (?P<merge> << )""",
    re.VERBOSE,
)


class GraphYamlLoader(Composer, CParser, SafeConstructor, BaseResolver):
    """Parses in C but builds the tree in Python, as C's stack overflows on deep nesting."""

    def __init__(self, content: bytes) -> None:
        CParser.__init__(self, content)
        for base in (Composer, SafeConstructor, BaseResolver):
            base.__init__(self)
        self._depth = 0

    def compose_node(self, parent: Node | None, index: Node | int | None) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise RecursionError
        if type(event := self.peek_event()) is not AliasEvent:
            self.anchors.pop(getattr(event, "anchor", ""), None)  # an anchor may be given anew
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def compose_mapping_node(self, anchor: str | None) -> MappingNode:
        node, seen = super().compose_mapping_node(anchor), set[Hashable]()
        for key, _ in node.value:
            if isinstance(key, ScalarNode):
                name = key.value if key.tag == f"{_TAG}merge" else self.construct_object(key)
                if name in seen:
                    raise ComposerError(None, None, f'duplicate key "{key.value}"', key.start_mark)
                seen.add(name)
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        if kind is ScalarNode and implicit[0] and (found := _SCALARS.fullmatch(value)):
            return f"{_TAG}{found.lastgroup}"
        return super().resolve(kind, value, implicit)

    def _integer(self, node: ScalarNode) -> int:
        """As in YAML 1.2, `010` is ten: only `0o` makes a number octal."""
        return int(node.value, 0 if re.search("[box]", node.value) else 10)


GraphYamlLoader.yaml_constructors = SafeConstructor.yaml_constructors | {
    f"{_TAG}int": GraphYamlLoader._integer,
    f"{_TAG}timestamp": GraphYamlLoader.construct_scalar,
    f"{_TAG}merge": GraphYamlLoader.construct_scalar,
}
