"""The generator `authored`."""
