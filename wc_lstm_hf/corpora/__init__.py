"""Files to spans and back: corpora, vectors, word lists and dictionaries."""
