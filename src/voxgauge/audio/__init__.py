"""Decodes and resamples audio, and measures all that needs no model, such as pauses and levels."""
