"""The generator `trace-analyst`."""
