"""Moves a run through its phases: pilot, search, the choice of a finalist, and the holdout or a replay."""
