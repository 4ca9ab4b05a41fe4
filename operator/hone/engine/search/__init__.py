"""Serves generators: their API, the validation of their candidates, and their fetches from catalogs."""
