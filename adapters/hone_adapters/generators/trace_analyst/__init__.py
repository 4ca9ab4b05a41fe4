"""The generator `trace-analyst`, which edits instructions from the model calls of failures."""
