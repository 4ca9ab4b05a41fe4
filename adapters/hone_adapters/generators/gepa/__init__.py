"""The generator `gepa`, which evolves prompts with the gepa library."""
