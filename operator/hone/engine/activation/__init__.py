"""Writes an approved change to its target, rolls it out and measures it live. No other code writes a target."""
