"""A Sanity dataset that is queried live."""
