"""How a knowledge base is stored: a dataset with one document for each entry."""

import hashlib


def dataset_name(knowledge_base: str) -> str:
    """No imported dataset can have this name."""
    return f"knowledge-base:{knowledge_base}"


def entry_id(path: str) -> str:
    """A hash of the path, so that a file named `drafts.old.md` does not get an id that the boundary hides."""
    return hashlib.sha256(path.encode()).hexdigest()[:32]
