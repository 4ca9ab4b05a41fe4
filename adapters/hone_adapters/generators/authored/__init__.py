"""The generator `authored`, which submits a person's own change."""
