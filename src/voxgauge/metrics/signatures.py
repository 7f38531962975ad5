"""Builds a metric's signature, which lists everything that can change its scores."""

from collections.abc import Mapping

from voxgauge.metrics.base import Metric, ModelMetric, checksum
from voxgauge.records.setup import FROM, MetricSetup


def measured_with(metric: Metric) -> dict[str, str]:
    """Return the part of the signature that only measuring again can change."""
    models = [probe.model for probe in metric.probes if probe.model]
    precisions = (f"{m.precision}+fast" if m.fast else m.precision for m in models)
    versions = [metric.evidence_version, *dict.fromkeys(probe.version for probe in metric.probes)]
    kind = metric.kind if isinstance(metric, ModelMetric) else "model"
    fields = {
        kind: "+".join(map(str, metric.models)),
        "against": metric.reference,
        "resampler": metric.protocol.resampler,
        "precision": "/".join(dict.fromkeys(precisions)),
        "measure": "v" + ".".join(map(str, versions)),
    }
    return {key: value for key, value in fields.items() if value} | metric.measuring_signature()


def scored_with(metric: Metric, earlier: Mapping[str, MetricSetup]) -> dict[str, str]:
    """Return the part of the signature that `rescore` renews.

    `earlier` holds the run's metrics that come before this one.
    """
    fields = metric.scoring_signature() | {"score": f"v{metric.version}"}
    # Of a required metric, only the evidence is read. So only its measuring is signed.
    for name in metric.requires:
        if name in earlier:
            fields[FROM + name] = checksum(str(sorted(earlier[name].measured_with.items())))
    # Of a used metric, the scores may be read too. So its whole signature is signed.
    for name in metric.uses:
        if name in earlier:
            fields[FROM + name] = checksum(str(earlier[name]))
    return fields
