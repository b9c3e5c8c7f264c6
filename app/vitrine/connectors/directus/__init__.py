"""The connector for Directus 11."""
