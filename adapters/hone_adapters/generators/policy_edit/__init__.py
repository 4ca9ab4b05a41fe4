"""The generator `policy-edit`."""
