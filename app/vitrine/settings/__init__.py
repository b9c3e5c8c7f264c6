"""The operator's vitrine.yaml, the editors' endpoints, and the stores that hold endpoints."""
