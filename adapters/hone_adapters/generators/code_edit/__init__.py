"""The generator `code-edit`, which has a model patch the agent's code."""
