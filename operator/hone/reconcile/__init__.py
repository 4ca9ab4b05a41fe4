"""The reconcilers, one module for each resource, and the queue that drives them."""
