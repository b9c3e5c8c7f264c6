"""The film catalogue that the benchmarks share."""

import os
import subprocess
import sys

from tests.needs import ROOT, shared


def movies(count, seed=1):
    """An NDJSON file of that many documents, made once."""
    path = ROOT / ".vitrine" / "corpora" / f"movies-{count}-{seed}.ndjson"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        with unfinished.open("wb") as file:
            subprocess.run(
                [sys.executable, shared("bench/make_movies.py"), str(count), str(seed)], stdout=file, check=True
            )
        unfinished.replace(path)
    return path
