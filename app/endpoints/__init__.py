"""An endpoint's settings, and the stores that hold them."""
