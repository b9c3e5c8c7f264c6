"""`vitrine index`."""

from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer

from app.cli.loose_ends import warn_unless_served
from app.cli.options import Config


def command(
    folder: Annotated[Path, typer.Argument(help="Markdown, text, HTML, PDF and Word files.", show_default=False)],
    knowledge_base: Annotated[str, typer.Option(help="The name that a source's `knowledgeBase` gives.")],
    config: Config = None,
) -> None:
    """Make a knowledge base of a folder, or bring it up to date."""
    from app.cli.setups import find_setup
    from app.content.knowledge.indexing import index_folder
    from app.database.database import Database

    settings = find_setup(config).settings
    database = Database(settings.database)
    try:
        reading = index_folder(folder, knowledge_base, database)
    finally:
        database.engine.dispose()
    print(
        f"{knowledge_base}: {len(reading.entries)} entries. Files: {len(reading.converted)} indexed, "
        f"{len(reading.unchanged)} unchanged, {len(reading.gone)} removed."
    )
    if kinds := Counter(PurePosixPath(source).suffix.lower() or "without an extension" for source in reading.skipped):
        print(f"Skipped, as not documents: {', '.join(f'{count} {kind}' for kind, count in kinds.most_common())}.")
    warn_unless_served("knowledgeBase", knowledge_base, (source.knowledge_base for source in settings.sources.values()))
