"""OAuth: tokens from an outside identity provider, or from the built-in authorization server."""
