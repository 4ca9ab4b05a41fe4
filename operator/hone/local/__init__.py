"""Implements the Records and Executor ports for local mode, on SQLite and subprocesses."""
