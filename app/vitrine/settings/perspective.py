"""Checks the name of a perspective: one layer, or a stack of layers such as `summer,spring,drafts`."""

import re

from vitrine.settings.spelling import nearest


def check_perspective(name: str) -> str:
    layers = name.split(",")
    if not all(re.fullmatch(r"[\w-]{1,128}", layer) for layer in layers):
        raise ValueError(
            "must be published, drafts, raw, a release's id, or a stack with no spaces: summer,spring,drafts"
        )
    for layer in layers:
        # Any unknown word is a release's id, so a misspelt one would show the published documents without complaint.
        meant = nearest(layer.removeprefix("preview"), ["published", "drafts", "raw"], 0.85)
        if meant not in (None, layer):
            raise ValueError(f"did you mean {meant}?")
    if len(layers) > 1 and ("raw" in layers or "published" in layers[:-1]):
        raise ValueError("a stack cannot hold raw, and has published only as its last layer")
    return name
