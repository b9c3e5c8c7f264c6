"""Where a View reads from: a file, the database or live Sanity."""
