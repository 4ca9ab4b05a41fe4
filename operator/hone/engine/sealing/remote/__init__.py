"""Reads the files of a remote source, over HTTPS or from an S3-compatible store."""
