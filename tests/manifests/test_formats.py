import datetime
import json
import subprocess
import sys
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from voxgauge.benchmarks import load_benchmark
from voxgauge.errors import InputError
from voxgauge.files import cache_dir
from voxgauge.manifests import table
from voxgauge.manifests.clips import find_clips

FIRST, SECOND = "Hello, wörld.", 'Say "7%" now'
ROWS = [
    {"id": "007", "text": FIRST, "audio": "wavs/a b.wav", "lang": "en"},
    {"id": "b", "text": SECOND, "audio": "wavs/b.wav", "lang": "de"},
]
CSV = 'id,text,audio,lang\n007,"Hello, wörld.",wavs/a b.wav,en\nb,"Say ""7%"" now",wavs/b.wav,de\n'
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


def delimited(separator):
    return "\n".join(separator.join(cells) for cells in [ROWS[0], *(r.values() for r in ROWS)])


def essentials(path, **options):
    return [(i.id, i.text, i.audio, i.lang) for i in load_benchmark(path, **options).items]


@pytest.fixture
def expected(put):
    return [("007", FIRST, put("wavs/a b.wav"), "en"), ("b", SECOND, put("wavs/b.wav"), "de")]


@pytest.fixture
def workbook(tmp_path):
    def save(formats=None, **sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(list(row))
            for cell, number_format in (formats or {}).items():
                sheet[cell].number_format = number_format
        book.save(tmp_path / "items.xlsx")
        return tmp_path / "items.xlsx"

    return save


SAME_ITEMS = {
    "plain.csv": CSV,
    "bom.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mac.csv": CSV.replace("\n", "\r"),
    "excel_unicode.txt": delimited("\t").encode("utf-16"),
    "decomposed.csv": unicodedata.normalize("NFD", CSV),
    "titled.csv": "Text\nLanguage,English\n\n" + CSV,
    "blank_rows.csv": CSV.replace("\nb,", "\n\n  \n,,,\nb,") + ",,,\n",
    "names.csv": CSV.replace("id,text,audio,lang", "Utt ID, Sentence ,audioPath,LANGUAGE"),
    "spellings.csv": CSV.replace(",en", ",en-US").replace(",de", ", German"),
    "windows.csv": CSV.replace("wavs/", ".\\Wavs\\"),
    "moved.csv": CSV.replace("wavs/", "C:\\Users\\me\\tts\\wavs\\"),
    "joined.csv": CSV.replace("\nb,", "\nid,text,audio,lang\nb,"),
    "trailing.csv": CSV.replace("\n", ",\n"),
    "pandas.csv": "," + CSV.replace("\n007", "\n0,007").replace("\nb,", "\n1,b,"),
    "semicolons.csv": "sep=;\n" + delimited(";"),
    "tabs.tsv": delimited("\t"),
    "pipes.csv": delimited("|"),
    "lines.jsonl": JSONL,
    "lines.json": JSONL,
    "lines.manifest": JSONL,
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "items": ROWS}),
    "by_id.json": json.dumps({r["id"]: {k: v for k, v in r.items() if k != "id"} for r in ROWS}),
    "columns.json": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "frame.json": json.dumps({k: {"0": ROWS[0][k], "1": ROWS[1][k]} for k in ROWS[0]}),
}


@pytest.mark.parametrize("name", SAME_ITEMS)
def test_a_file_as_people_save_it_gives_the_clean_files_items(name, put, expected):
    assert essentials(put(name, SAME_ITEMS[name])) == expected


def test_parquet(tmp_path, expected):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "items.parquet")
    assert essentials(tmp_path / "items.parquet") == expected


def test_xlsx_with_notes_a_title_and_an_id_shown_with_zeros(workbook, expected):
    rows = [["Test set"], [], ROWS[0], (ROWS[0] | {"id": 7}).values(), [], ROWS[1].values()]
    assert essentials(workbook({"A4": "000"}, notes=[["Text"]], items=rows)) == expected


def test_xlsx_that_is_ambiguous_or_changed_its_text_is_refused(workbook):
    rows = [["id", "text"], ["a", "Hello"]]
    with pytest.raises(InputError, match="sheets one, two all hold items"):
        load_benchmark(workbook(one=rows, two=rows))
    with pytest.raises(InputError, match=r"row 3: .* into a date or a number"):
        load_benchmark(workbook(one=[*rows, ["b", datetime.date(2024, 1, 2)]]))
    with pytest.raises(InputError, match=r"row 3: .* into a date or a number"):
        load_benchmark(workbook({"B3": "0%"}, one=[*rows, ["b", 0.07]]))


@pytest.mark.parametrize("separator", ",\t|")
@pytest.mark.parametrize("last", ["Bye", 'Bye"', '"Bye" she said'])
def test_a_stray_quote_mark_swallows_no_rows(separator, last, put):
    rows = [("id", "text", "lang"), ("a", '"Hi', "en"), ("b", "So", "en"), ("c", last, "en")]
    path = put("items.csv", "\n".join(separator.join(row) for row in rows))
    assert [item.text for item in load_benchmark(path).items] == ['"Hi', "So", last]


def test_a_quoted_text_may_span_lines(put):
    items = load_benchmark(put("items.csv", 'id,text\na,"One, two\nthree, four"\nb,Five\n')).items
    assert [(i.text, i.origin) for i in items] == [
        ("One, two\nthree, four", "items.csv, row 2"),
        ("Five", "items.csv, row 4"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "id,text\n", "no rows"),
        ("a.csv", "id,words\na,Hi", "no header with a `text` column"),
        ("a.csv", "a1,Hi, there\na2,Bye, now", "no header with a `text` column"),
        ("a.csv", "Hi there|a1\nBye now|a2", "its first column is not the clip's name"),
        ("a.csv", "id,text\na,Hi, there", "row 2: it has more cells"),
        ("a.csv", "id,text\na,Hi\nb,", "row 3: `text` is empty"),
        ("a.csv", "id,text\na,Hi\n,Ho", "row 3: the id is empty"),
        ("a.csv", "id,text\na,Hi\na,Ho", "row 3: the id 'a' is repeated from a.csv, row 2"),
        ("a.csv", "id,text\na,#NAME?", "row 2: the text is the spreadsheet error"),
        ("a.csv", "text,Text\nHi,Ho", "names a column twice"),
        ("a.csv", "text,lang\nHi,Klingonese", "row 2: unknown language"),
        ("a.csv", "text,wav,audio_path\nHi,a.wav,b.wav", "could both be `audio`"),
        ("a.csv", "text,audio,generated\nHi,a.wav,b.wav", "could both be `audio`"),
        ("a.csv", "text,audio\nHi,https://example.org/a.wav", "row 2: `audio` is a URL"),
        ("a.csv", "id,text\na,Hi\nb,Caf\xe9".encode("cp1252"), "line 3: this is not UTF-8"),
        ("a.csv", "id,text\na," + "word " * 30_000, "row 2: the text has 149,999 characters"),
        ("a.jsonl", '{"text": "Hi"}\n\n{"text": "Ho",}', "line 3: not valid JSON"),
        ("a.jsonl", '{"text": "Hi"}\n\n"Ho"', "row 3: a row must have named fields"),
        ("a.jsonl", '{"text": ["Hi"], "id": 1}', "`text` must be one piece of text"),
        ("a.jsonl", '{"text": "\\ud800"}', "not valid Unicode"),
        ("a.json", "[" * 100_000, "not usable JSON"),
        ("a.xlsx", "id,text", "cannot be read as an xlsx"),
        ("a.parquet", "id,text", "cannot be read as parquet"),
        ("a.xls", "id,text", "Save this spreadsheet as .xlsx"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_is_refused_with_its_place_and_cause(name, content, message, put):
    with pytest.raises(InputError, match=message):
        load_benchmark(put(name, content))


@pytest.mark.parametrize(("name", "content"), [("a.csv", "text\n"), ("a.jsonl", '{"text": "a"}\n')])
def test_limits(name, content, put, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="more than 10 rows"):
        load_benchmark(put(name, content * 12))
    with (path := put(name, content)).open("r+b") as file:
        file.truncate(table.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit for a manifest is 256 MB"):
        load_benchmark(path)


def test_transcripts_stay_as_written_and_other_columns_are_carried(put):
    row = '{"text": "Hi", "transcript_My ASR": 1.250, "pred_text": "None", "Emotion": "sad"}'
    (item,) = load_benchmark(put("a.jsonl", row)).items
    assert item.transcripts == {"my_asr": "1.250", "pred_text": "None"}
    assert item.extra == {"emotion": "sad"}


def test_transcript_is_the_text_only_when_nothing_else_is(put):
    (alone,) = load_benchmark(put("a.csv", "id,transcript\na,Hi")).items
    (beside,) = load_benchmark(put("b.csv", "sentence,transcript\nHi,Ho")).items
    assert (alone.text, alone.transcripts) == ("Hi", {})
    assert (beside.text, beside.transcripts) == ("Hi", {"supplied": "Ho"})


def test_an_empty_transcript_counts_unless_the_whole_column_is_empty(put):
    path = put("a.csv", "text,transcript_a,transcript_b\nHi,hi,\nHo,,")
    assert [item.transcripts for item in load_benchmark(path).items] == [{"a": "hi"}, {"a": ""}]


def test_reference_is_audio_or_text_by_its_values(put, tmp_path):
    (voice,) = load_benchmark(put("a.csv", "text,reference\nHi,me.wav")).items
    (words,) = load_benchmark(put("b.csv", "reference,hypothesis\nHi,Ho")).items
    assert voice.ref_audio == tmp_path / "me.wav"
    assert (words.text, words.transcripts) == ("Hi", {"hypothesis": "Ho"})


def test_missing_ids_come_from_the_clips_names(put):
    def ids(*clips):
        path = put("a.csv", "audio,text\n" + "".join(f"{clip},Hi\n" for clip in clips))
        return [item.id for item in load_benchmark(path).items]

    assert ids("out/x/a.wav", "out/x/b.1.wav") == ["a", "b.1"]
    assert ids("out/x/a.wav", "out/y/a.wav") == ["x/a", "y/a"]
    assert ids("a.wav", "a.wav") == ["a", "a#2"]


def test_lang_fills_gaps_and_subsets_keep_the_total(put):
    path = put("a.csv", "text,lang,subset\nA,,x\nB,VI,x\nC,,y")
    benchmark = load_benchmark(path, lang="German", subsets=["x"])
    assert ([item.lang for item in benchmark.items], benchmark.n_total) == (["de", "vi"], 3)
    with pytest.raises(InputError, match=r"Unknown subset z. Choose from: x, y"):
        load_benchmark(path, subsets=["z"])


def test_ljspeech(put, tmp_path):
    put("metadata.csv", 'LJ1|"Text, in 1455|"Text, in fourteen fifty-five\nLJ2|Text.|Text.\n')
    clip = put("wavs/LJ1.wav")
    first, second = load_benchmark(tmp_path).items
    assert (first.id, first.text, first.audio) == ("LJ1", '"Text, in 1455', clip)
    assert first.text_normalized == '"Text, in fourteen fifty-five'
    assert second.audio == tmp_path / "wavs" / "LJ2.wav"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('a1|"Hi, you"\nb2|Bye', '"Hi, you"'),
        ("My test set\n\na1|Hi,\xa0you\nb2|Bye", "Hi, you"),
        ('a1|"Hi ""you"""\nb2|Bye', 'Hi "you"'),
        ('a1|"Hi\nyou"|Hi you\nb2|Bye|Bye', "Hi\nyou"),
        ("a1\tHi, you\nb2\tBye, you", "Hi, you"),
        ('a1,"Hi, you","Hi, you"\nb2,Bye,Bye', "Hi, you"),
    ],
)
def test_lists_as_spreadsheets_and_people_save_them(content, text, put):
    first, second = load_benchmark(put("metadata.csv", content)).items
    assert (first.id, first.text, second.id) == ("a1", text, "b2")


@pytest.mark.parametrize("line", ["a.wav|12|Hi there", "a.wav|Hi there|12"])
def test_lists_with_a_speaker(line, put):
    clip = put("a.wav")
    (item,) = load_benchmark(put("filelist.txt", line)).items
    assert (item.id, item.text, item.voice_id, item.audio) == ("a", "Hi there", "12", clip)


def test_nemo_paths_may_start_from_the_working_folder(put, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = {"audio_filepath": "w/a.wav", "text": "7", "normalized_text": "seven", "offset": 0.0}
    clip = put("w/a.wav")
    (item,) = load_benchmark(put("lists/test.json", json.dumps(row))).items
    assert (item.id, item.audio, item.text_normalized) == ("a", clip, "seven")


@pytest.mark.parametrize("named", ["", "wav.scp", "text"])
def test_kaldi(named, put, tmp_path):
    put("data/test/text", "u1 Hello there\r\nu2\tBye\r\n")
    put("data/test/wav.scp", "u2 out/b.wav\nu1 out/a b.wav\n")
    put("data/test/utt2spk", "u1 ann\nu2 bob\n")
    clips = put("out/a b.wav"), put("out/b.wav")
    items = load_benchmark(tmp_path / "data" / "test" / named).items
    assert [(i.id, i.text, i.voice_id, i.audio) for i in items] == [
        ("u1", "Hello there", "ann", clips[0]),
        ("u2", "Bye", "bob", clips[1]),
    ]


def test_a_kaldi_command_is_never_run(put, tmp_path):
    put("text", "u1 Hello")
    with pytest.raises(InputError, match=r"wav.scp, row 1: this is a command"):
        load_benchmark(put("wav.scp", f"u1 touch {tmp_path / 'ran'} |"))
    assert not (tmp_path / "ran").exists()


def test_a_folder_with_a_text_beside_each_clip(put, tmp_path):
    clip = put(unicodedata.normalize("NFD", "sub/é 1.FLAC"))
    put("sub/é 1.txt", "\ufeffTwo\r\nlines\r\n")
    put("sub/lost.txt", "Its clip is missing")
    for other in ("sub/README.txt", "sub/._x.txt", "prompt.wav", "run/report.txt"):
        put(other)
    benchmark, missing = find_clips(load_benchmark(tmp_path), None, allow_missing=True)
    assert [(i.id, i.text, i.audio) for i in benchmark.items] == [("sub/é 1", "Two lines", clip)]
    assert [item.id for item in missing] == ["sub/lost"]
    assert benchmark.notes == (
        "These clips are not scored, because they have no text file: prompt.wav.",
    )


def test_a_folder_that_is_ambiguous_or_bare_is_refused(put, tmp_path):
    put("a.wav")
    with pytest.raises(InputError, match="holds no manifest"):
        load_benchmark(tmp_path)
    put("a.csv", CSV), put("b.csv", CSV)
    with pytest.raises(InputError, match=r"several manifests: a.csv, b.csv"):
        load_benchmark(tmp_path)


def test_embedded_audio_is_named_by_its_content_and_repaired(tmp_path):
    row = {"id": "../../x", "text": "Hi", "audio": {"bytes": b"fLaC 1", "path": "../../x.wav"}}
    pq.write_table(pa.Table.from_pylist([row]), path := tmp_path / "a.parquet")
    clip = load_benchmark(path).items[0].audio
    assert (clip.parent, clip.suffix) == (cache_dir() / "audio", ".flac")
    clip.write_bytes(b"fLaC 2")
    assert load_benchmark(path).items[0].audio.read_bytes() == b"fLaC 1"


def test_reading_a_csv_imports_nothing_heavy(put):
    code = (
        "import sys; from voxgauge.benchmarks import load_benchmark; load_benchmark(sys.argv[1]); "
        "print({'torch', 'pandas', 'pyarrow', 'openpyxl', 'huggingface_hub'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, put("a.csv", CSV)], text=True)
    assert printed.strip() == "set()"
