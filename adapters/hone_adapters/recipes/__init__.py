"""Recipes: checked pipelines of specialists. docs/guides/recipes.md describes them."""
