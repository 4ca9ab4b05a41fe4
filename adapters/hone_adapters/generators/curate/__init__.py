"""Merges, drops and adds entries of memory."""
