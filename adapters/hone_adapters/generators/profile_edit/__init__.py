"""The generator `profile-edit`."""
