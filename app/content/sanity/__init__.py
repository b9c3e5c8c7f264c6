"""Content in Sanity's Content Lake: queried live, or mirrored into the database."""
