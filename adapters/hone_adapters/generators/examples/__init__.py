"""The generator `examples`."""
