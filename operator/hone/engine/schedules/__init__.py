"""Deciding when a schedule runs, and what its runs show over time."""
