"""Text search: words, `match`, the word index and ranking."""
