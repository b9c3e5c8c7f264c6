"""GROQ's functions, one module for each namespace. Importing a module declares its functions."""

from vitrine_groq.functions import arrays, dates, general, geo, maths, portable_text, sanity, strings  # noqa: F401
from vitrine_groq.functions.registry import FUNCTIONS, Function

__all__ = ["FUNCTIONS", "Function"]
