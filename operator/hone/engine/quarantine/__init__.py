"""Finds stored runs that disagree with the cluster, and discards them on request."""
