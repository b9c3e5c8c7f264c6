"""The generated content that the benchmarks share. Each is an NDJSON file, which is made once."""

import os
import subprocess
import sys

from tests.needs import ROOT, shared


def movies(count, seed=1):
    """A film catalogue of that many small documents."""
    return _generated(f"movies-{count}-{seed}", "bench/make_movies.py", count, seed)


def articles(count, seed=1):
    """A magazine of that many articles in Portable Text, with their authors, categories and drafts."""
    return _generated(f"articles-{count}-{seed}", "cms/make_magazine.py", count, seed, "--documents")


def _generated(name, script, *arguments):
    path = ROOT / ".vitrine" / "corpora" / f"{name}.ndjson"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        with unfinished.open("wb") as file:
            subprocess.run([sys.executable, shared(script), *map(str, arguments)], stdout=file, check=True)
        unfinished.replace(path)
    return path
