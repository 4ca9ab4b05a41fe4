"""Code shared by the generators that have a model rewrite text."""
