"""What `search` and `fetch` share: any document, of any schema, as a title and Markdown."""
