"""Everything between a role and its provider. `llm` is the way in."""
