"""Makes one metered call to a language model, for an agent, a generator or the judge."""
