"""Text to entities, fast."""
