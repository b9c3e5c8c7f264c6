"""Ghost, through its Content API or its Admin API."""
