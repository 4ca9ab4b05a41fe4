"""The generator `options`."""
