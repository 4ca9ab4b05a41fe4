"""The generator `tool-edit`."""
