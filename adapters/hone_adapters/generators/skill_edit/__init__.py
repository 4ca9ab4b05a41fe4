"""The generator `skill-edit`."""
