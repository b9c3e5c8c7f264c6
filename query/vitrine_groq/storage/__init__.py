"""Documents in memory, their revisions, and what is cached about them."""
