"""The connector for Payload 3."""
