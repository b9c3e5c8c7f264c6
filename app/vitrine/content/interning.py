"""Makes documents share their type names and ids, which a JSON parser gives a new string for each time."""

from collections.abc import Iterable, Iterator
from gc import get_referents
from itertools import islice
from typing import Any

from vitrine.runtime.garbage_collection import untrack
from vitrine_groq import Document

BATCH = 256


def sharing_strings(documents: Iterable[Document]) -> Iterator[Document]:
    """The same documents, also hidden from the garbage collector, since one walk does for both.

    It takes a batch at a time, so that the next documents reuse the memory of the strings that these let go.
    """
    shared: dict[str, str] = {}
    remaining = iter(documents)
    while batch := list(islice(remaining, BATCH)):
        level: list[Any] = batch
        while level:
            untrack(level)
            for value in level:
                if type(value) is dict:
                    for key in ("_type", "_ref"):
                        if type(text := value.get(key)) is str:
                            value[key] = shared.setdefault(text, text)
            # The items and field values of a whole level in one call.
            level = [value for value in get_referents(*level) if type(value) is dict or type(value) is list]
        yield from batch
