"""An open run in memory: its state, its sandboxes' lanes and its connections to models."""
