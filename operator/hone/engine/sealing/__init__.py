"""Turns a run's spec into its manifest, which fixes everything that the figures depend on before any spend."""
