"""Recognisers, speaker encoders and quality predictors, and finding their weights by name."""
