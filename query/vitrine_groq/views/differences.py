"""Which documents may differ between two views that have the same layers, at two revisions and instants."""

from collections.abc import Iterable
from itertools import chain, islice

from vitrine_groq import syntax as s
from vitrine_groq.budget import Budget
from vitrine_groq.indexes.external import Conditions
from vitrine_groq.views.layers import ExpressionLayer
from vitrine_groq.views.referenced import OnlyReferenced
from vitrine_groq.views.view import View

MAX_DIFFERENCES = 50_000


class _Unknown(Exception):
    pass


def differences(old: View, new: View, written: Iterable[str], budget: Budget) -> set[str] | None:
    """Their ids, given those of the written documents. None if any may differ. For storages with a Finder."""
    try:
        return _differences(old, new, set(written), budget)
    except _Unknown:
        return None


def _differences(old: View, new: View, written: set[str], budget: Budget) -> set[str]:
    if old.parent is None or new.parent is None:
        return written
    ids, layer, earlier = _differences(old.parent, new.parent, written, budget), new.layers[-1], old.layers[-1]
    if isinstance(layer, OnlyReferenced):
        for batch in budget.batches(list(ids)):
            versions = [each for each in chain(old.storage.fetch(batch), new.storage.fetch(batch)) if each is not None]
            for parent in old.parent, new.parent:
                ids.update(layer.dependents(versions, parent, budget))
    elif isinstance(layer, ExpressionLayer) and isinstance(earlier, ExpressionLayer):
        if (crossings := layer.crossings_since(earlier, new.parent, budget)) is None:
            raise _Unknown
        hops, targets = layer.most_hops(), set(ids)
        if hops is None and ids:
            raise _Unknown
        for _ in range(hops or 0):
            referring = [s.Call("references", (s.Literal(list(targets)),))]
            targets = _candidates(new.root(), referring, budget) - ids if targets else targets
            ids |= targets
        for crossing in crossings:
            ids |= _candidates(new.parent, [crossing], budget)
    elif ids and not layer.is_local:
        raise _Unknown
    return ids


def _candidates(view: View, conditions: Conditions, budget: Budget) -> set[str]:
    finder = view.indexes(budget).finder
    assert finder is not None
    if len(ids := set(islice(finder.candidates(conditions), MAX_DIFFERENCES + 1))) > MAX_DIFFERENCES:
        raise _Unknown
    return ids
