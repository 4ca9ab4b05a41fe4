"""The generator `code-edit`."""
