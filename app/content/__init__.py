"""Sources, and the Views that callers get of them."""
