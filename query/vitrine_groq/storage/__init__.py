"""Where documents and indexes are kept, and the caches of what has been computed from them."""
