"""WordPress's export file, WXR. `documents.py` gives the same documents as the connector."""
