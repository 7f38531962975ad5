"""The measuring engine. It runs probes on clips, and caches each answer as it arrives."""
