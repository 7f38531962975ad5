"""Whether padding, cutting out pauses or speeding up can win a comparison or raise the reward.

    python perf/timing_edits.py TABLES AUDIO [--clips 30]

perf/studies.py describes the two folders. The script draws English clips from all the studies,
edits them, and compares each edit with the originals. It needs the program `sox`.
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
from edits import cut_pauses, with_sox
from studies import ranked_studies

import voxgauge

PADDING = 0.4  # seconds at each end
SPEED = 1.4


EDITS = {
    "padded": with_sox("pad", PADDING, PADDING),
    "pauses cut": cut_pauses,
    "faster, same pitch": with_sox("tempo", "-s", SPEED),
    "faster and higher": with_sox("speed", SPEED),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--clips", type=int, default=30)
    arguments = parser.parse_args()
    candidates = [
        row
        for study in ranked_studies(arguments.tables, arguments.audio)
        for rows in study.rows.values()
        for row in rows
        if row["lang"] == "en" and row["text"] and row["audio"].endswith(".wav")
    ]
    chosen = random.Random(0).sample(candidates, arguments.clips)
    rows = [
        {"id": str(number), "text": row["text"], "lang": "en", "audio": row["audio"]}
        for number, row in enumerate(chosen)
    ]
    original = voxgauge.score(rows, name="original")
    print("| Edit | Change in naturalness | Change in reward | Clips that gain 0.01 | Verdict |")
    for name, edit in EDITS.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{row['id']}.wav") for row in rows]
            for row, path in zip(rows, paths, strict=True):
                edit(row["audio"], path)
            edited_rows = [row | {"audio": str(p)} for row, p in zip(rows, paths, strict=True)]
            edited = voxgauge.score(edited_rows, name=name)
        pairs = zip(original.items, edited.items, strict=True)
        gains = np.array([after.reward - before.reward for before, after in pairs])
        change = edited.value("naturalness") - original.value("naturalness")
        verdict = voxgauge.compare(original, edited).verdict
        n_gaining = f"{(gains > 0.01).sum()} of {len(gains)}"
        print(f"| {name} | {change:+.2f} | {gains.mean():+.3f} | {n_gaining} | {verdict} |")


if __name__ == "__main__":
    main()
