"""Removes one part of a profile at a time, to find what harms quality or only costs tokens."""
