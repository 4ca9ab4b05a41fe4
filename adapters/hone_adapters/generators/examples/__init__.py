"""The generator `examples`, which chooses few-shot examples from training tasks."""
