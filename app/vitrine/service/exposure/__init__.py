"""Records what every endpoint exposes, and to whom, so that a pipeline can fail when that grows."""
