"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from vitrine.runtime.errors import UserError

Config = Annotated[
    Path | None,
    typer.Option("--config", envvar="VITRINE_CONFIG", help="The operator's settings. [default: ./vitrine.yaml]"),
]
File = Annotated[str | None, typer.Argument(help="A content file or folder, or a CMS's address.", show_default=False)]
EndpointName = Annotated[str | None, typer.Option("--endpoint", help="The endpoint to read through.")]
PublicNames = Annotated[
    list[str] | None,
    typer.Option(
        "--public-name",
        metavar="NAME",
        help="A public custom type, taxonomy, field or shortcode of a WordPress export. Repeat it.",
    ),
]


def checked_public_names(names: list[str] | None, file: str | None) -> list[str]:
    if names and not (file and Path(file).is_file()):
        raise UserError("--public-name needs a FILE that is a WordPress export. In vitrine.yaml, set publicNames.")
    return names or []
