"""WordPress, through its REST API. `sources/wordpress_documents.py` makes the documents."""
