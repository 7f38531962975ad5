"""The base class of our metrics that flag defects."""

from functools import cached_property

from voxgauge.metrics.base import Metric, checksum
from voxgauge.protocols.thresholds import THRESHOLDS, DefectThresholds


class FlaggingMetric(Metric):
    """A metric that takes its limits from the protocol's `[defects]` table, and signs them."""

    @cached_property
    def limits(self) -> DefectThresholds:
        return self.protocol.table(THRESHOLDS, DefectThresholds)

    def measuring_signature(self) -> dict[str, str]:
        return {}  # the limits apply to stored evidence, so they belong to scoring

    def scoring_signature(self) -> dict[str, str]:
        return {"thresholds": checksum(self.limits.model_dump_json())}
