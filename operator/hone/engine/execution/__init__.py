"""Hands tasks to sandboxes, scores what comes back, and records a receipt for each attempt."""
