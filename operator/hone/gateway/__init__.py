"""The HTTP routes for sandboxes, generators and clients."""
