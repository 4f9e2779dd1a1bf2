"""Training, scoring and model cards."""
