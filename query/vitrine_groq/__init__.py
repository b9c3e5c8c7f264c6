"""A GROQ engine. It does no I/O.

>>> Dataset([{"_id": "a", "title": "Hello"}]).query("*[_id == $id][0].title", {"id": "a"})
'Hello'
"""

from vitrine_groq import syntax
from vitrine_groq.budget import Budget
from vitrine_groq.dataset import Dataset
from vitrine_groq.errors import LimitError, QueryError
from vitrine_groq.parser import parse
from vitrine_groq.printer import to_groq
from vitrine_groq.text.similarity import Similarity
from vitrine_groq.values import Document, Json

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
