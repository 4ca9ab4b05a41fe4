"""The built-in scorers. They share one reader of answers, one of numbers and one of expected values.

`hone verify` scores recorded outputs again, so a change to any score needs a new version: see `versions`.
"""
