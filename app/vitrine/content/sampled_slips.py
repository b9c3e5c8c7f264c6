"""The check for misspelt names on a remote source, where it costs several requests and so cannot be made per call."""

import asyncio
from collections.abc import Hashable

from cachetools import TTLCache

from vitrine.content.slips import MAX_CHECKED_SCOPES, Slip, find_slips, names_key
from vitrine.content.view import Scope, View
from vitrine.runtime.errors import EndpointClosed

RECHECK_SECONDS = 60


class SampledSlipCheck:
    def __init__(self) -> None:
        self._found: TTLCache[Hashable, list[Slip]] = TTLCache(MAX_CHECKED_SCOPES, RECHECK_SECONDS)
        self._checking = asyncio.Lock()

    async def refuse_slips(self, whole: View, scope: Scope) -> None:
        """`whole` is the unrestricted View in the scope's perspective. Raises EndpointClosed."""
        if scope.absent_names is None:
            return
        key = names_key(scope)
        if (slips := self._found.get(key)) is None:
            async with self._checking:
                if (slips := self._found.get(key)) is None:
                    suspects = await find_slips(await whole.schema(), scope)
                    slips = self._found[key] = [slip for slip in suspects if not await _sample_missed(whole, slip)]
        if slips:
            raise EndpointClosed(slips[0].fault())


async def _sample_missed(whole: View, slip: Slip) -> bool:
    """A sample has every type, but may lack a rare field."""
    return (
        slip.what == "field" and await whole.query("defined(*[defined(@[$name])][0]._id)", {"name": slip.name}) is True
    )
