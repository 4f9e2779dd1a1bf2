"""Chinese named-entity recognition and prepositional-phrase chunking for Hugging Face."""
