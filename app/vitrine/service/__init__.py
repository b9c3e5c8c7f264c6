"""The gateway, the tool registry, and the path that every call takes."""
