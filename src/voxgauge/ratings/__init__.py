"""Listeners' ratings: reading them, matching them to the clips of runs, and their statistics."""
