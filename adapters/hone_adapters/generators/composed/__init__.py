"""The generator `composed`, which chains other generators."""
