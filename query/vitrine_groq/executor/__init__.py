"""Runs plans. Each node is compiled to a closure that computes its value for a whole batch of rows at once."""
