"""Implements the Records, Executor and Admission ports on the Kubernetes API server."""
