"""The generator `composed`."""
