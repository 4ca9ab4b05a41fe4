"""The generator `tool-edit`, which has a model rewrite the descriptions of tools."""
