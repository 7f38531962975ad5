"""The metrics. Each is a file or a small package here, or a plug-in.

This module exports the names that a plug-in needs. docs/metrics.md explains how to write one.
"""

from voxgauge.alignment import ErrorCounts
from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Metric, ModelMetric, Plan
from voxgauge.metrics.transcripts import TranscriptMetric
from voxgauge.protocols.schema import Section
from voxgauge.records.scores import Defect, ItemInfo, Scores
from voxgauge.records.setup import Column

__all__ = [
    "Ask",
    "Column",
    "Context",
    "Defect",
    "ErrorCounts",
    "ItemInfo",
    "Job",
    "Metric",
    "ModelMetric",
    "Plan",
    "Probe",
    "Request",
    "Scores",
    "Section",
    "Take",
    "TranscriptMetric",
]
