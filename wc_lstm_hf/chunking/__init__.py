"""The feature CRF, less what travels with a checkpoint: treebanks, CRF++ files, fitting and cross-validation."""
