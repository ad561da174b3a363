"""Reads and writes graph files: YAML 1.2, so that `NO` stays a country, or JSON."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from block_runtime.errors import GraphError, Problem

if TYPE_CHECKING:
    from yaml import Node

MAX_JSON_BYTES = 32 << 20
MAX_YAML_BYTES = 2 << 20
MAX_EXPANDED_CHARACTERS = 32 << 20
"""The size of a YAML file once its aliases are written out, counting 16 more for each value."""


class GraphFile:
    """The bytes of a graph file, which give its data and the line of any place in it."""

    def __init__(self, content: bytes, name: str | None = None) -> None:
        self.content = content
        self.name = name
        self._is_json = (name or "").lower().endswith(".json")

    @classmethod
    def read(cls, path: Path) -> GraphFile:
        try:
            with path.open("rb") as file:
                return cls(file.read(MAX_JSON_BYTES + 1), str(path))
        except OSError as error:
            message = f"Cannot read the graph: {error.strerror}. Check its path."
            raise GraphError([Problem("unreadable_graph", message, file=str(path))]) from None

    def data(self) -> Any:
        limit = MAX_JSON_BYTES if self._is_json else MAX_YAML_BYTES
        if len(self.content) > limit:
            message = f"The file is over {limit >> 20} MiB. Give long lists with --each."
            raise self._error(message, code="graph_too_large")
        return self._json() if self._is_json else self._yaml()

    def line(self, path: Sequence[str | int]) -> int | None:
        """The line of a place, or of the nearest place around it that the file has."""
        node, line = self._tree_for_lines, None
        for part in path:
            children = node.value if node and isinstance(node.value, list) else []
            pairs = [child for child in children if isinstance(child, tuple)]
            key, node = next(((k, v) for k, v in pairs if k.value == str(part)), (None, None))
            line = key.start_mark.line + 1 if key else line
        return line

    def _json(self) -> Any:
        try:
            return json.loads(self.content, object_pairs_hook=self._without_repeated_keys)
        except json.JSONDecodeError as error:
            raise self._error(f"This is not valid JSON: {error.msg}.", error.lineno) from None
        except RecursionError:
            raise self._error("It is nested too deeply.", code="graph_too_large") from None
        except ValueError as error:
            raise self._error(f"Cannot read it ({error}). Save it as UTF-8 text.") from None

    def _without_repeated_keys(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key, value in pairs:
            if key in data:
                raise self._error(f"'{key}' stands twice in one object. Rename or remove one.")
            data[key] = value
        return data

    def _yaml(self) -> Any:
        from yaml import MarkedYAMLError, YAMLError

        from block_runtime.graph.yaml_loader import MAX_DEPTH, GraphYamlLoader

        too_deep = f"It is nested over {MAX_DEPTH} deep, or an alias holds itself."
        try:
            if self._tree is None:
                return None
            if _expanded_size(self._tree, {}) > MAX_EXPANDED_CHARACTERS:
                message = (
                    f"Its aliases expand to over {MAX_EXPANDED_CHARACTERS >> 20} MiB. Use fewer."
                )
                raise self._error(message, code="graph_too_large")
            return GraphYamlLoader(b"").construct_document(self._tree)
        except RecursionError:
            raise self._error(too_deep, code="graph_too_large") from None
        except MarkedYAMLError as error:
            reason = " ".join(filter(None, [error.context, error.problem]))
            if "nesting depth" in reason:  # the parser looks ahead, and has a limit of its own
                raise self._error(too_deep, code="graph_too_large") from None
            remedy = "Indent with spaces, and put quotes around text with `: `, `#` or `{{`."
            if "duplicate key" in reason:
                remedy = "Rename or remove one."
            line = error.problem_mark.line + 1 if error.problem_mark else None
            if (position := self.content.find(":\xa0".encode())) >= 0:
                remedy = "A no-break space (U+00A0) follows a colon. Type a plain space there."
                line = self.content.count(b"\n", 0, position) + 1
            raise self._error(f"This is not valid YAML: {reason}. {remedy}", line) from None
        except (TypeError, ValueError) as error:
            message = f"This is not valid YAML: {error}. Put quotes around text with `{{{{`."
            raise self._error(message) from None
        except YAMLError:
            raise self._error("It is not UTF-8 text. Save it as that.") from None

    @cached_property
    def _tree(self) -> Node | None:
        from block_runtime.graph.yaml_loader import GraphYamlLoader

        return GraphYamlLoader(self.content).get_single_node()

    @cached_property
    def _tree_for_lines(self) -> Node | None:
        """The tree in which `line` looks, or None if the file has no such tree.

        JSON is nearly always YAML too. Reading it so is slow, and is done only for a small file.
        """
        from yaml import YAMLError

        try:
            return self._tree if not self._is_json or len(self.content) < 100_000 else None
        except (YAMLError, RecursionError, ValueError):
            return None

    def _error(
        self, message: str, line: int | None = None, code: str = "invalid_graph"
    ) -> GraphError:
        return GraphError([Problem(code, message, file=self.name, line=line)])


def to_yaml(data: Any) -> str:
    from ruamel.yaml import YAML

    yaml, text = YAML(), io.StringIO()
    yaml.width = 100
    yaml.dump(data, text)
    return text.getvalue()


def _expanded_size(node: Node, known: dict[int, int]) -> int:
    """The size of `node` with its aliases written out. `known` has the sizes found so far."""
    if id(node) not in known:
        if isinstance(node.value, str):
            known[id(node)] = 16 + len(node.value)
        else:
            parts = (n for item in node.value for n in (item if type(item) is tuple else [item]))
            known[id(node)] = 16 + sum(_expanded_size(part, known) for part in parts)
    return known[id(node)]
