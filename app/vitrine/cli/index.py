"""`vitrine index`."""

from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer

from vitrine.cli.options import Config
from vitrine.cli.warnings import warn_unless_served


def command(
    folder: Annotated[Path, typer.Argument(help="Markdown, text, HTML, PDF and Word files.", show_default=False)],
    knowledge_base: Annotated[str, typer.Option(help="The name that a source's `knowledgeBase` gives.")],
    allow_shrink: Annotated[
        bool, typer.Option("--allow-shrink", help="Accept that more than half of the files are gone.")
    ] = False,
    config: Config = None,
) -> None:
    """Make a knowledge base of a folder, or bring it up to date."""
    from vitrine.cli.setups import find_setup
    from vitrine.database.database import Database
    from vitrine.sources.knowledge_indexing import index_folder

    settings = find_setup(config).settings
    database = Database(settings.database)
    try:
        scan = index_folder(folder, knowledge_base, database, allow_shrink=allow_shrink)
    finally:
        database.engine.dispose()
    print(
        f"{knowledge_base}: {len(scan.entries)} entries. Files: {len(scan.converted)} indexed, "
        f"{len(scan.unchanged)} unchanged, {len(scan.gone)} removed."
    )
    if scan.left_out:
        print(f"Left out {len(scan.left_out)}, which a site generator would not publish:")
        print(*(f"  {source}: {reason}" for source, reason in sorted(scan.left_out.items())), sep="\n")
    if kinds := Counter(PurePosixPath(source).suffix.lower() or "without an extension" for source in scan.skipped):
        print(f"Skipped, as not documents: {', '.join(f'{count} {kind}' for kind, count in kinds.most_common())}.")
    warn_unless_served("knowledgeBase", knowledge_base, settings)
