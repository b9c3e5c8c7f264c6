"""The evaluator. Each node becomes a closure that computes its value for a whole batch of rows at once."""
