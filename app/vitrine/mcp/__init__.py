"""The MCP wire protocol and its transports. Knows nothing of content."""
