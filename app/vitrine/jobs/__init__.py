"""Exports: work that outlasts a request, held in the database under an id."""
