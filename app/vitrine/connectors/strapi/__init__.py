"""Mirrors Strapi 5 through its REST API."""
