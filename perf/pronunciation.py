"""Measure the pronunciation check: what it catches, what it falsely flags, and what it takes.

    python perf/pronunciation.py forced FOLDER            clips from make_mispronounced_clips.py
    python perf/pronunciation.py real CLIPS.jsonl --half final
    python perf/pronunciation.py learners SPEECHOCEAN762 MULTIPA
    python perf/pronunciation.py heteronyms FILE.tsv...   in the Wikipedia homograph data's layout
    python perf/pronunciation.py cost CLIPS.jsonl

`learners` takes checkouts of jimbozhang/speechocean762 and of yuwchen/MultiPA, which has the five
experts' scores for the training half.

CLIPS.jsonl has the `audio`, `text` and `group` of clips that are taken to be right. A hash of the
text puts each clip in the `tuning` half or the `final` half. With `--asr none`, each text stands in
for its transcript, which is quick but leaves the recogniser's errors out.
"""

import argparse
import hashlib
import json
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil

import voxgauge
from voxgauge.records.scores import ItemScore

FLAG = "mispronounced"
MARKED_WORD = re.compile(r"\{(.*)\}")


def read_rows(path: Path) -> list[dict]:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    return [row | {"audio": str(path.parent / row["audio"])} for row in rows]


def half_of(text: str) -> str:
    digest = hashlib.sha256(re.sub(r"\W", "", text.lower()).encode()).digest()
    return "final" if digest[0] % 2 else "tuning"


def scored(rows: list[dict], args: argparse.Namespace) -> list[ItemScore]:
    items = [
        {"id": str(number), "lang": "en", "text": row["text"], "audio": row["audio"]}
        for number, row in enumerate(rows)
    ]
    options = {"asr": args.asr, "fast": args.fast}
    if args.asr == "none":
        options = {}
        for item in items:
            item["transcript_given"] = re.sub("<[^>]*>", "", item["text"])
    with tempfile.TemporaryDirectory() as folder:
        return list(voxgauge.score(items, metrics="pronunciation", out_dir=folder, **options).items)


def print_shares(flags: dict[str, list[bool]]) -> None:
    for group, own in sorted(flags.items()):
        print(f"{group:32} {sum(own):4} of {len(own):4}  {sum(own) / len(own):6.1%}")


def print_clip(row: dict, score: ItemScore) -> None:
    reasons = "; ".join(defect.reason for defect in score.defects if defect.name == FLAG)
    print(f"  {'/'.join(Path(row['audio']).parts[-2:])}: {reasons or 'missed: ' + row['text']}")


def forced(args: argparse.Namespace) -> None:
    rows = read_rows(args.paths[0] / "clips.jsonl")
    forms = {"plain": r"\1", "given": r'<phoneme alphabet="ipa" ph="PHONEMES">\1</phoneme>'}
    if rows[0]["kind"] == "misreading":
        del forms["given"]
    for form, markup in forms.items():
        for row in rows:
            row["text"] = MARKED_WORD.sub(
                markup.replace("PHONEMES", row["phonemes"]), row["sentence"]
            )
        flags = defaultdict(list)
        for row, score in zip(rows, scored(rows, args), strict=True):
            is_flagged = FLAG in score.flags
            for group in ("all", row["kind"], f"voice {row['voice']}"):
                flags[f"{form}, {row['said']}, {group}"].append(is_flagged)
            flags[f"{form}, {row['said']}, flag or WER"].append(is_flagged or bool(score.wer))
            if args.verbose and is_flagged != (row["said"] == "wrong"):
                print_clip(row, score)
        print_shares(flags)


def real(args: argparse.Namespace) -> None:
    rows = [row for row in read_rows(args.paths[0]) if args.half in (None, half_of(row["text"]))]
    flags = defaultdict(list)
    for row, score in zip(rows, scored(rows, args), strict=True):
        flags[row["group"]].append(FLAG in score.flags)
        if FLAG in score.flags:
            print_clip(row, score)
    print_shares(flags)


def learners(args: argparse.Namespace) -> None:
    """Hold the flag against the experts' scores of each word's accuracy and stress."""
    corpus, multipa = args.paths
    experts = defaultdict(list)
    for line in (multipa / "speechocean762/speechocean762_train.txt").read_text().splitlines():
        name, *_, accuracy, stress, _, _ = line.split(";")
        experts[Path(name).stem].append([own.split(",") for own in (accuracy, stress)])
    texts, files = (
        dict(line.split(None, 1) for line in (corpus / "train" / name).read_text().splitlines())
        for name in ("text", "wav.scp")
    )
    names = list(files)[:: args.every]
    rows = [{"text": texts[n].capitalize(), "audio": str(corpus / files[n])} for n in names]
    flags = defaultdict(list)
    for name, score in zip(names, scored(rows, args), strict=True):
        flagged = {one.word for one in score.mispronunciations}
        medians = np.median(np.array(experts[name], float), axis=0)
        for word, accuracy, stress in zip(texts[name].lower().split(), *medians, strict=True):
            band = next(band for band in (3, 6, 9, 10) if accuracy <= band)
            flags[f"accuracy up to {band:2}"].append(word in flagged)
            if stress < 10:
                flags["wrong stress"].append(word in flagged)
    print_shares(flags)


def heteronyms(args: argparse.Namespace) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
    from build_english_heteronyms import labelled_sentences

    from voxgauge.text.sounds.heteronyms import choose_reading

    counts: Counter[str] = Counter()
    for tokens, place, name in labelled_sentences(args.paths):
        reading = choose_reading(tokens, place)
        counts.update(all=1, chosen=bool(reading), right=bool(reading) and reading.name == name)
    total, chosen, right = counts["all"], counts["chosen"], counts["right"]
    print(f"Chooses a reading in {chosen} of {total} sentences ({chosen / total:.1%}).")
    print(f"Is right in {right} of those ({right / chosen:.1%}).")


def cost(args: argparse.Namespace) -> None:
    """Compare the CPU time of `quick` with that of the metric, which runs on its cached results."""
    from voxgauge.protocols import load_protocol

    rows = read_rows(args.paths[0])[:: args.every]
    items = [
        {
            "id": str(n),
            "lang": "en",
            "text": row["text"],
            "audio": row["audio"],
            "ref_audio": row["audio"],
        }
        for n, row in enumerate(rows)
    ]
    listed = load_protocol("quick").metrics
    others = [name for name in listed if name != "pronunciation"]

    def cpu_seconds(own_items: list[dict], metrics: Sequence[str]) -> float:
        started = total_cpu_seconds()
        with tempfile.TemporaryDirectory() as folder:
            voxgauge.score(own_items, metrics=list(metrics), out_dir=folder, fast=args.fast)
        return total_cpu_seconds() - started

    with tempfile.TemporaryDirectory() as cache:
        os.environ["VOXGAUGE_CACHE"] = cache
        cpu_seconds(items[:1], others)  # imports are left out of the baseline
        without, cached = cpu_seconds(items[1:], others), cpu_seconds(items[1:], others)
        added = cpu_seconds(items[1:], listed) - cached
    print(f"{len(items) - 1} clips take {without:.1f} s of CPU time without the metric.")
    print(f"It adds {added:.2f} s ({added / without:.1%}), with the loading of its tables.")


def total_cpu_seconds() -> float:
    """Return the CPU time of this process and of its workers, running or ended."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def main() -> None:
    tasks = {task.__name__: task for task in (forced, real, learners, heteronyms, cost)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=tasks)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--asr", default="openai/whisper-small")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--half", choices=["tuning", "final"])
    parser.add_argument("--every", type=int, default=1, help="take only every nth clip")
    parser.add_argument("--verbose", action="store_true", help="list each clip that goes wrong")
    args = parser.parse_args()
    tasks[args.task](args)


if __name__ == "__main__":
    main()
