"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None,
    typer.Option("--config", envvar="VITRINE_CONFIG", help="The operator's settings. [default: ./vitrine.yaml]"),
]
File = Annotated[str | None, typer.Argument(help="A content file or folder, or a CMS's address.", show_default=False)]
EndpointName = Annotated[str | None, typer.Option("--endpoint", help="The endpoint to read through.")]
