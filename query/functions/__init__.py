"""GROQ's functions, one module for each namespace. Importing a module declares its functions."""

from query.functions.registry import FUNCTIONS, Function

__all__ = ["FUNCTIONS", "Function"]
