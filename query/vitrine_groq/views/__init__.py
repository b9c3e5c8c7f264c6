"""Views: the documents of a dataset after filters, hidden fields and added fields."""
