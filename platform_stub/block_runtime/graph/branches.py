"""Finds a node that waits for both branches of a filter, and so can never fire."""

from block_runtime.errors import UsageError
from block_runtime.graph.wiring import Branches, Link, RowStep


def branches_to_fire(step: RowStep) -> Branches:
    """The branches that a row must take for the step to fire. Raises if no row can take them."""
    if step.takes_first:
        return step.level.item.branches | _shared_by_choices(step)
    needed: dict[str, tuple[str, Link]] = {}
    for link in step.links:
        for node, pin in link.slot.branches.items():
            other_pin, other = needed.setdefault(node, (pin, link))
            if other_pin != pin:
                raise UsageError(
                    f"It can never fire: it waits for both '{other.source}' and '{link.source}', "
                    f"and the filter '{node}' sends each row to only one of them. "
                    "Join the two branches with flow.first.",
                    "never_fires",
                )
    return step.level.item.branches | {node: pin for node, (pin, _) in needed.items()}


def branches_to_give(step: RowStep, pin: str) -> Branches:
    """The branches that a row must take for this output to have a value."""
    if step.block.name == "flow.filter" and pin in ("item", "rejected"):
        return step.branches | {step.name: pin}
    # An optional node that fails gives null on every pin.
    if step.child_wiring and not step.optional:
        source = step.child_wiring.outputs.get(pin)
        if isinstance(source, Link):
            return step.branches | source.slot.branches
    return step.branches


def _shared_by_choices(step: RowStep) -> Branches:
    """`flow.first` needs only what each of its links needs, and nothing if it has a constant."""
    if step.has_fallback or not step.links:
        return {}
    first, *others = (link.slot.branches for link in step.links)
    return {node: pin for node, pin in first.items() if all(b.get(node) == pin for b in others)}
