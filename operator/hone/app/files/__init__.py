"""Reads and writes the user's files: profiles as folders, projects and traces."""
