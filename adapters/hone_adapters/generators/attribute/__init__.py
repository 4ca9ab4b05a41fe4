"""The generator `attribute`, which traces failures to a step and a cause, and mends that place."""
