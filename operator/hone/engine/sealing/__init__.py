"""Turns a run's spec into its sealed manifest, which fixes all that the figures depend on before any spend."""
