"""The base class of our metrics that flag defects."""

from functools import cached_property

from voxgauge.metrics.base import Metric, checksum
from voxgauge.protocols.thresholds import THRESHOLDS, DefectThresholds


class FlaggingMetric(Metric):
    """A metric that takes its thresholds from the protocol's `[defects]` table.

    A checksum of that table is part of its signature.
    """

    @cached_property
    def thresholds(self) -> DefectThresholds:
        return self.protocol.table(THRESHOLDS, DefectThresholds)

    def measuring_signature(self) -> dict[str, str]:
        return {}  # The thresholds are applied when scoring, so they cannot change the evidence.

    def scoring_signature(self) -> dict[str, str]:
        return {"thresholds": checksum(self.thresholds.model_dump_json())}
