"""Names that an agent got wrong: the nearest right one, and a safe length at which to quote them."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_QUOTED = 80


def shortened(text: str, length: int = MAX_QUOTED) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name most like this one, if any is close. The order of the known names makes no difference."""
    folded = {candidate.casefold(): candidate for candidate in sorted(known, reverse=True)}
    matches = get_close_matches(name[:MAX_QUOTED].casefold(), folded, n=1, cutoff=likeness)
    return folded[matches[0]] if matches else None
