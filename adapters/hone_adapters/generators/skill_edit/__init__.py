"""The generator `skill-edit`, which has a model make small edits to instructions."""
