"""Receipts, statistics and gates: what turns measurements into a verdict. It does no I/O."""
