"""Implements the Store port on SQLite and content-addressed files."""
