"""`diff::`. Its selector is not a value, so the parser makes a Diff node and the compiler calls `changed`."""

from collections.abc import Callable, Iterator

from vitrine_groq.budget import Budget
from vitrine_groq.functions.registry import ITEM_BYTES
from vitrine_groq.syntax import Diff, Node, SelectAnywhere, SelectField, SelectItems, Selector, SelectUnion
from vitrine_groq.values import Path, Value, equal

KeyPath = tuple[str | int, ...]
Places = dict[KeyPath, Value]
Holds = Callable[[Node, Value], bool]

_PLACE_BYTES = 128


def predicates(selector: Node) -> list[Node]:
    """The expressions that `changed` will ask `holds` about."""
    if not isinstance(selector, Selector):
        return []
    found = predicates(selector.base)
    if isinstance(selector, SelectItems | SelectAnywhere):
        found.append(selector.predicate)
    elif isinstance(selector, SelectUnion):
        found += [predicate for member in selector.members for predicate in predicates(member)]
    return found


def changed(node: Diff, before: Value, after: Value, holds: Holds, budget: Budget) -> bool:
    """A place counts as selected if the selector reaches it in either value."""
    selection = _Selection(holds, budget)
    selected = selection.of(node.selector, {(): before}).keys() | selection.of(node.selector, {(): after}).keys()
    differences = _differences(before, after, (), budget)
    if node.only:
        return all(not selected.isdisjoint(_prefixes(path)) for path in differences)
    above_selected = {prefix for path in budget.paced(selected) for prefix in _prefixes(path)}
    return any(path in above_selected or not selected.isdisjoint(_prefixes(path)) for path in differences)


class _Selection:
    def __init__(self, holds: Holds, budget: Budget) -> None:
        self._holds = holds
        self._budget = budget

    def of(self, selector: Node, start: Places) -> Places:
        if not isinstance(selector, Selector):
            return start
        found: Places = {}
        for path, value in self.of(selector.base, start).items():
            for place, inner in self._step(selector, path, value):
                self._budget.spend(_PLACE_BYTES + ITEM_BYTES * len(place))
                found[place] = inner
        return found

    def _step(self, selector: Selector, path: KeyPath, value: Value) -> Iterator[tuple[KeyPath, Value]]:
        self._budget.tick()
        match selector:
            case SelectField(_, name) if type(value) is dict and name in value:
                yield (*path, name), value[name]
            case SelectItems(_, predicate) if type(value) is list:
                yield from (((*path, index), item) for index, item in enumerate(value) if self._holds(predicate, item))
            case SelectUnion(_, members):
                for member in members:
                    yield from self.of(member, {path: value}).items()
            case SelectAnywhere(_, predicate) if type(value) is dict or type(value) is list:
                if type(value) is dict and self._holds(predicate, value):
                    yield path, value
                for key, inner in value.items() if type(value) is dict else enumerate(value):
                    yield from self._step(selector, (*path, key), inner)


def _differences(before: Value, after: Value, path: KeyPath, budget: Budget) -> Iterator[KeyPath]:
    """Arrays of different lengths differ as a whole. A missing attribute is the same as a null one."""
    budget.tick()
    if before is after:
        return
    if type(before) is type(after) is dict:
        for name in before | after:
            yield from _differences(before.get(name), after.get(name), (*path, name), budget)
    elif type(before) is type(after) is list and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _differences(old, new, (*path, index), budget)
    elif not (before.pattern == after.pattern if type(before) is type(after) is Path else equal(before, after)):
        yield path


def _prefixes(path: KeyPath) -> list[KeyPath]:
    return [path[:length] for length in range(len(path) + 1)]
