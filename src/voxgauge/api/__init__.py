"""The functions that score and compare files. The command and `voxgauge.score` both call them."""

from voxgauge.api.comparing import compare
from voxgauge.api.scoring import compare_systems, score, score_systems, score_with

__all__ = ["compare", "compare_systems", "score", "score_systems", "score_with"]
