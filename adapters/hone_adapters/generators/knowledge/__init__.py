"""Adds or refreshes the passages of the run's documents that failures lacked."""
