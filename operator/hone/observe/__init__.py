"""Reads traces and feedback into spans, a trace summary and findings."""
