"""A slow teacher labels raw text, and a WC-LSTM learns from it."""
