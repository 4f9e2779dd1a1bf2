"""Training and cross-validation of the prepositional-phrase chunker."""
