"""Reads task files, finds near copies and assigns splits. No I/O."""
