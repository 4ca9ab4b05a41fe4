"""The generator `attribute`."""
