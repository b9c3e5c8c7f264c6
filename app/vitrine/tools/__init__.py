"""One module per tool. A tool sees Views and nothing else."""
