"""`python -m wc_lstm_hf` is `wc-lstm`, for launchers that want a module."""

from .cli import main

main()
