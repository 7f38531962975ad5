"""Downloading weights, and naming their revision. Nothing here imports torch."""
