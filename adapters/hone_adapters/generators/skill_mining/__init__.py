"""The generator `skill-mining`, which drafts skills from tool calls that successes repeat."""
