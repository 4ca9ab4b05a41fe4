"""The generator `gepa`."""
