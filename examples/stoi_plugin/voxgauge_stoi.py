"""An example plug-in: STOI (Taal et al. 2011) of each clip against its human recording.

    pip install ./examples/stoi_plugin
    voxgauge score demo-pairs --wav-dir my_wavs --metrics wer,stoi

STOI compares two recordings moment by moment, so it suits a vocoder or a codec, whose output
keeps the recording's timing.
"""

from collections.abc import Sequence

import numpy as np

from voxgauge.metrics import (
    Ask,
    Column,
    Context,
    ItemInfo,
    Job,
    Metric,
    Probe,
    Request,
    Scores,
    Take,
)


class StoiProbe(Probe):
    """Computes the STOI of a clip (`job.samples`) against a recording (`job.other`)."""

    rate = 10_000  # STOI is defined at this sample rate.

    def examine(self, loaded: None, job: Job) -> float:
        from pystoi import stoi

        recording = job.other
        # STOI needs equal lengths, so the clip is padded with silence or cut.
        clip = np.pad(job.samples, (0, len(recording)))[: len(recording)]
        return max(float(stoi(recording, clip, job.rate)), 0.0)


class Stoi(Metric):
    """Short-time objective intelligibility. It applies to the items that have `gt_audio`."""

    probes = (StoiProbe(label="stoi"),)
    references = ("gt_audio",)

    def columns(self) -> list[Column]:
        about = "How intelligible the clip is beside its human recording, from 0 to 1."
        return [Column("stoi", "STOI", better="higher", limits=(0, 1), headline=True, about=about)]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[float | None]:
        return ask(self.probes[0], (Request(take.clip, take.clips["gt_audio"]) for take in takes))

    def score(self, item: ItemInfo, evidence: float, context: Context) -> Scores:
        return Scores(values={"stoi": evidence})
