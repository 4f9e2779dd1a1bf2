"""The reserved rows of WC-LSTM's character and word embeddings, on which its tokenizer and its model agree."""

PADDING_ROW = 0  # for words, also "no word here"
UNKNOWN_ROW = 1  # an unknown character, or a word without a vector of its own
FIRST_ROW = 2
BLANK_ROW = FIRST_ROW  # the first character of every vocabulary is the space
