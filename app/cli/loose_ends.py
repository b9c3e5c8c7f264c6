"""Warns of names that lead nowhere. Each may be made later, so none is an error, but most are slips."""

from collections.abc import Collection, Iterable

import typer


def warn_of_missing_endpoints(token: str, opened: Iterable[str], existing: Collection[str]) -> None:
    for name in opened:
        if name != "*" and name not in existing:
            typer.echo(f"warning: the token {token} names the endpoint {name}, which does not exist", err=True)


def warn_unless_served(key: str, name: str, served: Iterable[str | None]) -> None:
    if name not in served:
        typer.echo(f"warning: to serve this, add a source with `{key}: {name}` to vitrine.yaml", err=True)
