"""One rewrite to a module. A rule returns the better node, or None where it does not apply."""
