"""Turns the tests between systems into a leaderboard and a verdict. Nothing here knows a metric."""
