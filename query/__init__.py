"""A GROQ engine. It does no I/O.

>>> Dataset([{"_id": "a", "title": "Hello"}]).query("*[_id == $id][0].title", {"id": "a"})
'Hello'
"""

from query import syntax
from query.budget import Budget
from query.dataset import Dataset
from query.errors import LimitError, QueryError
from query.parser import parse
from query.printer import to_groq
from query.text.similarity import Similarity
from query.values import Document, Json

__all__ = [
    "Budget",
    "Dataset",
    "Document",
    "Json",
    "LimitError",
    "QueryError",
    "Similarity",
    "parse",
    "syntax",
    "to_groq",
]
