"""The check for misspelt names on a remote source, where it costs several requests and so cannot be made per call."""

import asyncio
from collections.abc import Hashable

from cachetools import TTLCache

from vitrine.content.typos import MAX_CHECKED_SCOPES, Typo, find_typos, names_key
from vitrine.content.view import Scope, View
from vitrine.runtime.errors import EndpointClosed

RECHECK_SECONDS = 60


class SampledTypoCheck:
    def __init__(self) -> None:
        self._found: TTLCache[Hashable, list[Typo]] = TTLCache(MAX_CHECKED_SCOPES, RECHECK_SECONDS)
        self._checking = asyncio.Lock()

    async def refuse_typos(self, whole: View, scope: Scope) -> None:
        """`whole` is the unrestricted View in the scope's perspective. Raises EndpointClosed."""
        if scope.absent_names is None:
            return
        key = names_key(scope)
        if (typos := self._found.get(key)) is None:
            async with self._checking:
                if (typos := self._found.get(key)) is None:
                    suspects = await find_typos(await whole.schema(), scope)
                    typos = self._found[key] = [typo for typo in suspects if not await _sample_missed(whole, typo)]
        if typos:
            raise EndpointClosed(typos[0].fault())


async def _sample_missed(whole: View, typo: Typo) -> bool:
    """A sample has every type, but may lack a rare field."""
    return (
        typo.what == "field" and await whole.query("defined(*[defined(@[$name])][0]._id)", {"name": typo.name}) is True
    )
