"""The generator `profile-edit`, which mends permissions, hooks and subagents from findings."""
