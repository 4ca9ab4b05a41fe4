"""Plumbing that any feature may need: decoding text, writing files, opening zips and sending HTTP requests."""
