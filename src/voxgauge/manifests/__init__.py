"""Reads manifests in any format as items, finds each item's clip, and writes rows back."""
