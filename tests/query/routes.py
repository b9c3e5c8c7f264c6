"""Ways to make a dataset in memory use its indexes, or go without them."""

from contextlib import contextmanager
from unittest.mock import patch

from vitrine_groq.storage.demand import Decision, Demand

ROUTES = {
    "scans": lambda *_: Decision.SCAN,
    "indexes": lambda *_: Decision.BUILD,
    "on demand": Demand.decide,
}


@contextmanager
def taking(route):
    """With "scans", an index that has already been built is still used."""
    with patch.object(Demand, "decide", ROUTES[route]):
        yield
