"""Charges executions, time, tokens and dollars to a run's one budget."""
