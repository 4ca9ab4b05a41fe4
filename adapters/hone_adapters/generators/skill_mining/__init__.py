"""The generator `skill-mining`."""
