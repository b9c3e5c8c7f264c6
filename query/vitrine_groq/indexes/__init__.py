"""Indexes in memory: from values, references and words to the ids of the documents that have them."""
