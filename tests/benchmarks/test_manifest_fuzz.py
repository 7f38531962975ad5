"""Damaged manifests give items or an InputError. VOXGAUGE_FUZZ_SECONDS makes the run longer."""

import io
import itertools
import json
import os
import random
import time
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from voxgauge.benchmarks import load_benchmark, write_manifest
from voxgauge.errors import InputError
from voxgauge.manifests.clips import find_clips
from voxgauge.manifests.columns import AUDIO_OR_TEXT, NAMES

QUICK_ROUNDS = 1200
ROWS = [
    {"id": "007", "text": 'Giá "tăng", 7%', "audio": "wavs/a.wav", "lang": "vi", "subset": "x"},
    {"id": "b", "text": "Hello", "audio": "wavs/b.wav", "lang": "en-US", "subset": "y"},
]
COLUMNS = [
    *(name for groups in NAMES.values() for name in groups[0].split()[:2]),
    *AUDIO_OR_TEXT,
    *("transcript_a", "hypothesis", "offset", "", "voice_source", "length_bucket"),
    *("voxgauge_protocol", "voxgauge_total", "voxgauge_written_text"),
]
PIECES = [
    *',;|\t"\n\r\\/{}[]:~ .\0\ufeff\u2028é²',
    *("../", "C:\\", "//", "~x/", ".wav", "null", "NaN", "1e999", "\\ud800", "{id}", "x" * 300),
    *("9" * 5000, "cml-tts", "wavs", "wavs/a.wav", *COLUMNS),
]
VALUES = [
    *(None, True, 0, -1, 16000, 10**30, 1.5, float("nan"), float("inf"), [], {}, [[]], [0.1, 0.2]),
    *([[0.1], 16000], [[[0.1], []], 16000], ["a", 1], {"path": 1}, {"bytes": "a"}, {"array": "a"}),
    *({"array": [0.1], "sampling_rate": []}, {"array": [{}], "sampling_rate": 8000}, "\ud800"),
]


def samples(tmp_path, make_cml, zerobench):
    """(what to load, the file to damage, its sound content)."""
    book, xlsx, parquet = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in (ROWS[0], *(row.values() for row in ROWS)):
        book.active.append(list(row))
    book.save(xlsx)
    pq.write_table(pa.Table.from_pylist(ROWS), parquet, compression="none")
    contents = {
        "a.csv": 'id,text,audio\n007,"Giá ""tăng"", 7%",wavs/a.wav\nb,Hello,wavs/b.wav\n',
        "a.tsv": "Title\n\npath\tsentence\tlocale\nwavs/a.wav\tHi\ten\nwavs/b.wav\tHo\tde\n",
        "a.jsonl": "\n".join(map(json.dumps, ROWS)),
        "a.json": json.dumps({"items": ROWS}),
        "metadata.csv": "a|In 1455|In fourteen fifty-five\nb|Hi|Hi\n",
        "meta.lst": "a|Prompt|wavs/b.wav|Hi|wavs/a.wav\nb.wav|Ho|wavs/a.wav\n",
        "kaldi/text": "a Hello\nb Bye\n",
        "kaldi/wav.scp": "a wavs/a.wav\nb wavs/b.wav\n",
        "wavs/a.txt": "Hello",
        "a.xlsx": xlsx.getvalue(),
        "a.parquet": parquet.getvalue(),
    }
    for name, content in contents.items():
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        yield path.parent if "/" in name else path, path, path.read_bytes()
    for hub in (False, True):
        folder = make_cml(f"{hub}/polish", {"train": {1: 3}, "test": {2: 3}}, hub=hub)
        path = next(folder.glob("train*.*"))
        yield folder, path, path.read_bytes()
    yield zerobench, zerobench / "metadata.jsonl", (zerobench / "metadata.jsonl").read_bytes()


def damage(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.8:
        return damage_inside_zip(content, rng)
    content = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 5))):
        start = rng.randrange(len(content) + 1)
        if content.startswith(b"PAR1"):  # keep the offsets, so that more of the file is reached
            content[start : start + 1] = rng.randbytes(1)
            continue
        copied = bytes(content[rng.randrange(len(content) + 1) :][:40])
        piece = rng.choice((b"", rng.randbytes(1), copied, *[rng.choice(PIECES).encode()] * 4))
        content[start : start + rng.choice((0, 0, 1, 4, 30))] = piece
    return bytes(content)


def damage_inside_zip(content, rng):
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(damaged, "w") as new:
        victim = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 5])
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), rng) if name == victim else old.read(name))
    return damaged.getvalue()


def odd_rows(rng):
    def value():
        return rng.choice((rng.choice(VALUES), "".join(rng.choices(PIECES, k=rng.randint(1, 3)))))

    rows = [row | {rng.choice(COLUMNS): value() for _ in range(rng.randint(0, 2))} for row in ROWS]
    return json.dumps(rows).encode()


def test_damaged_manifests_never_crash(tmp_path, make_cml, zerobench, put):
    rng = random.Random(0)
    put("wavs/a.wav"), put("wavs/b.wav")
    cases = list(samples(tmp_path, make_cml, zerobench))
    end = time.monotonic() + float(os.environ.get("VOXGAUGE_FUZZ_SECONDS", 0))
    read = refused = 0
    for turn in itertools.takewhile(
        lambda n: n < QUICK_ROUNDS or time.monotonic() < end, itertools.count()
    ):
        source, path, sound = rng.choice(cases) if turn % 3 else cases[3]
        path.write_bytes(damage(sound, rng) if turn % 3 else odd_rows(rng))
        try:
            benchmark = load_benchmark(source)
            assert all(item.id and item.text for item in benchmark.items)
            read += 1
            if turn % 10 == 0:
                write_manifest(source, tmp_path / "out" / "m.jsonl")
            find_clips(benchmark, rng.choice((None, tmp_path / "wavs")), allow_missing=True)
        except InputError:
            refused += 1
        path.write_bytes(sound)
    assert min(read, refused) > QUICK_ROUNDS / 10
