"""The audit log, metrics and logs."""
