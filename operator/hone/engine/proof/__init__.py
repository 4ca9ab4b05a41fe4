"""Computes a Proposal's figures from receipts, verifies them, and packs them into bundles."""
