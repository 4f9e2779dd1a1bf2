"""What users know that the model does not, applied without retraining."""
