"""The probe that computes speaker embeddings."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from voxgauge.audio.types import Samples
from voxgauge.engine.probes import Job, Probe
from voxgauge.metrics.similarity.voices import drift_windows
from voxgauge.models.windows import gathered


class Embedder(Probe):
    """Computes a speaker embedding for each of several stretches of a clip.

    The stretches are the request's `parts`. Without those, they are the whole clip and then its
    `drift_windows`. The answer is an array with a row for each stretch that holds a voice: its
    start and end in seconds, and then its embedding. The answer is None if there is no voice.
    """

    clips_per_chunk: ClassVar = {"cuda": 200}

    def examine_all(
        self, loaded: Any, jobs: Iterable[Job]
    ) -> Iterator[tuple[bytes, Samples | None]]:
        embed_all = getattr(loaded, "embed_all", lambda clips: map(loaded.embed, clips))
        samples_per_batch = getattr(loaded, "gathered", 0)
        for group in gathered(jobs, lambda job: len(job.samples), samples_per_batch):
            jobs_with_parts = [(job, _stretches(job)) for job in group]
            audio = [job.samples[part] for job, parts in jobs_with_parts for part in parts]
            embeddings = iter(embed_all(audio))
            for job, parts in jobs_with_parts:
                yield job.key, _rows(job, parts, list(islice(embeddings, len(parts))))

    def encode(self, answer: Samples | None) -> bytes:
        """Return the number of rows in four bytes, followed by the rows."""
        if answer is None:
            return b""
        if not np.isfinite(answer).all():
            raise self.not_finite()
        return len(answer).to_bytes(4, "little") + answer.tobytes()

    def decode(self, encoded: bytes) -> Samples | None:
        if not encoded:
            return None
        n_rows = int.from_bytes(encoded[:4], "little")
        return np.frombuffer(encoded, "<f4", offset=4).reshape(n_rows, -1)


def _stretches(job: Job) -> list[slice]:
    """Return the stretches of the job's samples that are to be embedded."""
    if job.parts:
        return [slice(round(start * job.rate), round(end * job.rate)) for start, end in job.parts]
    return [slice(0, len(job.samples)), *drift_windows(job.samples)]


def _rows(job: Job, parts: list[slice], embeddings: list[Samples | None]) -> Samples | None:
    """Return the probe's answer, given the embedding of each stretch."""
    if not job.parts and embeddings[0] is None:  # The whole clip holds no voice.
        return None
    rows = [
        np.concatenate([[part.start / job.rate, part.stop / job.rate], embedding])
        for part, embedding in zip(parts, embeddings, strict=True)
        if embedding is not None
    ]
    return np.array(rows, dtype="<f4") if rows else None
