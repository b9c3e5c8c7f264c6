"""Knowledge bases: a folder of files, stored as a dataset of entries."""
