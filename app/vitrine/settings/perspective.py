"""The name of a perspective."""

import re

from vitrine.settings.spelling import nearest


def check_perspective(name: str) -> str:
    """Any unknown word is a release's id, so a misspelt one would show the published documents without complaint."""
    if not re.fullmatch(r"[\w-]{1,128}", name):
        raise ValueError("must be published, drafts, raw or a release's id")
    meant = nearest(name.removeprefix("preview"), ["published", "drafts", "raw"], 0.85)
    if meant not in (None, name):
        raise ValueError(f"did you mean {meant}?")
    return name
