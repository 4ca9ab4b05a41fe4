"""Recipes: checked pipelines of specialists. docs/reference/recipe-format.md describes them."""
