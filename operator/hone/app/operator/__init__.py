"""The operator's process and the upkeep of its store."""
