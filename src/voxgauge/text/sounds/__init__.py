"""Compares the errors of an alignment again by sound, and accepts those that sound the same."""
