"""The shape of the content in a View."""

from dataclasses import dataclass
from pathlib import Path

from query import Document


class Inference:
    def add(self, document: Document) -> None: ...

    def remove(self, document: Document) -> None: ...


class Declared: ...


def read_declared(path: Path) -> Declared:
    return Declared()


@dataclass
class Schema:
    inference: Inference
    declared: Declared | None
