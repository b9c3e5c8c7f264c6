"""Lists the tokens that work now, for commands that check an endpoint as each of its callers would see it."""

from contextlib import suppress

from vitrine.auth.authorization import Grant, authorize
from vitrine.auth.caller import Caller
from vitrine.runtime.errors import Forbidden
from vitrine.service.gateway import Gateway
from vitrine.settings.endpoint import Endpoint

STORED_SUFFIX = " (stored)"  # tells a stored token from one of the same name in vitrine.yaml


async def token_holders(gateway: Gateway) -> dict[str, Caller]:
    """The callers of the settings' tokens and of the stored ones, by the token's name."""
    revisions = gateway.database.revisions()
    found = [await gateway.callers.identify(token.secret, revisions) for token in gateway.settings.tokens]
    holders = {caller.name: caller for caller in found if caller}
    for token in await gateway.callers.stored.all():
        if token.status == "active":
            holders[token.name + STORED_SUFFIX if token.name in holders else token.name] = token.caller
    return dict(sorted(holders.items()))


def grants_on(endpoint: Endpoint, holders: dict[str, Caller]) -> dict[str, Grant]:
    """What each token that opens the endpoint may see. One that lacks a claim which the filter reads opens nothing."""
    grants = {}
    for name, caller in holders.items():
        if caller.has(endpoint.name) and caller.was_made_for(endpoint.generation):
            with suppress(Forbidden):
                grants[name] = authorize(caller, endpoint, {})
    return grants
