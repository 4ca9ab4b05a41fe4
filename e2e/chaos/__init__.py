"""A seeded campaign of faults on the bare node, and its checker. docs/measurements/faults.md gives the method."""
