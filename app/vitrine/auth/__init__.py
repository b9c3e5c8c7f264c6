"""Who is calling, and what they may have: tokens, OAuth and rate limits."""
