"""Tables that commands print: aligned for a person, and one line to a row for a script."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import typer


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *([_printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def moment(seconds: float | None) -> str:
    return "never" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _printable(text: str) -> str:
    """Editors write titles, and must not be able to send escape sequences to an operator's terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
