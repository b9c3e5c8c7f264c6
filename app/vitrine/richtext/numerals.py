"""Labels for lists that count in letters or Roman numerals, so that "see step b" still finds its step."""

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def label(number: int, numerals: str) -> str | None:
    """`numerals` is a, A, i or I, as in the `type` of an HTML list. None where a browser would show digits."""
    text = ""
    if numerals in ("a", "A"):
        while number > 0:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    elif numerals in ("i", "I") and 0 < number < 4000:
        for symbol, value in _ROMAN.items():
            count, number = divmod(number, value)
            text += symbol * count
    return (text.upper() if numerals.isupper() else text) or None
