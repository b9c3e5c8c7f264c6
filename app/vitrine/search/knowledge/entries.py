"""How a knowledge base is stored: a dataset with one document for each entry."""

import hashlib


def dataset_name(knowledge_base: str) -> str:
    """No imported dataset can have this name."""
    return f"knowledge-base:{knowledge_base}"


def entry_id(path: str) -> str:
    """Not the path itself: a file named `drafts.old.md` or `secrets.api.md` is served like any other."""
    return hashlib.sha256(path.encode()).hexdigest()[:32]
