"""The generator `policy-edit`, which turns a repeated failure into a rule."""
