"""What routes ask FastAPI to give them."""

from typing import Annotated

from fastapi import Depends, Header, Request

from vitrine.auth.caller import Caller
from vitrine.service.gateway import Gateway


def client_address(request: Request) -> str:
    return str((request.scope.get("client") or ("",))[0])


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


CurrentGateway = Annotated[Gateway, Depends(_gateway)]


async def _caller(
    gateway: CurrentGateway, request: Request, authorization: Annotated[str | None, Header()] = None
) -> Caller:
    address = client_address(request)
    return await gateway.bearer.authenticate(authorization, None, gateway.database.revisions(), address=address)


BearerCaller = Annotated[Caller, Depends(_caller)]
"""The holder of the request's token, on a route that belongs to no endpoint."""
