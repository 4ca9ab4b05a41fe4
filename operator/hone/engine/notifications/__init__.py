"""Tells a namespace's webhook about Proposals, Activations and regressions."""
