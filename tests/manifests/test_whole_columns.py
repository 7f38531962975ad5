"""What a column holds is decided from all of its rows, or the manifest is refused."""

import json
from pathlib import Path

import pytest

import voxgauge
from voxgauge.benchmarks import load_benchmark
from voxgauge.errors import InputError
from voxgauge.manifests.clips import find_clips

TEXTS = ["It is late now.", "今天天气很好。", "we walked home before it got dark", "Yes!"]


@pytest.fixture
def read(put):
    def items(*lines, name="list.txt", **columns):
        return load_benchmark(put(name, "\n".join(lines)), columns=columns).items

    return items


@pytest.mark.parametrize(
    "speaker",
    ["Mary Ann", "小明", "José O'Brien-Smith", "Dr. Иван Петров", "Speaker 1", "John Smith Jr."],
)
@pytest.mark.parametrize("line", ["{n}.flac|{who}|{text}", "{n}.flac|{text}|{who}"])
@pytest.mark.parametrize("texts", [TEXTS, *([text] for text in TEXTS)])
def test_a_speaker_is_told_from_the_text(read, speaker, line, texts):
    items = read(*(line.format(n=n, who=speaker, text=text) for n, text in enumerate(texts)))
    assert [(i.voice_id, i.text, i.text_normalized) for i in items] == [
        (speaker, text, "") for text in texts
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [("anna", "It is late now."), ("Mary Ann", "Go"), ("小明", "So it is.")],
        [("Mary Ann", "It is late now."), ("Bob", "It is late now.")],
        [("Anna", "Hello, this is Anna speaking.")],
        [("Speaker 1", "I am speaker one."), ("Speaker 1", "Speaker one again.")],
        [("anna", "turn left"), ("anna", "turn right")],
    ],
)
def test_speakers_of_ids_and_of_repeated_or_short_texts(read, rows):
    items = read(*(f"u{n}|{speaker}|{text}" for n, (speaker, text) in enumerate(rows)))
    assert [(item.voice_id, item.text) for item in items] == rows


@pytest.mark.parametrize(
    "rows",
    [
        [("Hello", "Hello")],
        [("3:30", "three thirty"), ("1999", "nineteen ninety-nine")],
        [("Dr. Smith", "Doctor Smith")],
        [("Call 5551234", "Call five five five one two three four")],
        [("今天3点", "今天三点"), ("$5", "five dollars")],
    ],
)
def test_a_text_and_its_reading_are_no_speaker(read, rows):
    items = read(*(f"u{n}|{text}|{reading}" for n, (text, reading) in enumerate(rows)))
    assert [(item.text, item.text_normalized) for item in items] == rows


@pytest.mark.parametrize(
    "lines",
    [
        ["a.wav|Mary Ann|yes", "b.wav|Mary Ann|no"],
        ["a.wav|yes|anna", "b.wav|yes|bob"],
        ["a.wav|小明|你好"],
        ["a1|1999|nineteen ninety-nine"],
        ["a1|A calm woman reads slowly.|It is late now."],
        ["a.wav|3.52|It is late now."],
        ["a.wav|anna|calm|It is late now."],
    ],
)
def test_columns_in_doubt_are_refused_with_how_to_name_them(read, lines):
    with pytest.raises(InputError, match="--column text=column3"):
        read(*lines)
    last = lines[0].split("|")
    item = read(*lines, text=f"column{len(last)}", voice_id="column2")[0]
    assert (item.text, item.voice_id, item.text_normalized) == (last[-1], last[1], "")


def test_a_column_that_the_list_lacks_is_refused(read):
    with pytest.raises(InputError, match="only 2 columns"):
        read("a.wav|Hi.", text="column3")


@pytest.mark.parametrize(
    "lines",
    [
        ["a|Hello there.", "b|Yes.|No", "c|Good night."],
        ["a|anna|Hello there.", "b|anna|", "c|anna|Good night."],
    ],
)
def test_one_odd_line_is_named_and_changes_no_other(read, lines):
    with pytest.raises(InputError, match="row 2: most lines have"):
        read(*lines)


def test_a_duration_is_no_speaker(read):
    (item,) = read("a.wav|Hello there.|3.52")
    assert (item.text, item.voice_id) == ("Hello there.", "")


def test_gpt_sovits(put, tmp_path):
    clips = [put(f"output/slicer_opt/{name}.wav") for name in "abc"]
    lines = ["a.wav|anna|EN|Yes", "b.wav|小明|ZH|你好。", "c.wav|Mary Ann|JP|はい。"]
    path = put("output/asr_opt/x.list", "".join(f"output/slicer_opt/{n}\n" for n in lines))
    for source in (path, path.parent):
        assert [(i.audio, i.voice_id, i.lang, i.text) for i in load_benchmark(source).items] == [
            (clips[0], "anna", "en", "Yes"),
            (clips[1], "小明", "zh", "你好。"),
            (clips[2], "Mary Ann", "ja", "はい。"),
        ]


@pytest.mark.parametrize(
    "rows",
    [
        [{"text": "Hi", "transcript": "ho"}, {"transcript": "ho"}],
        [{"text": "Hi", "transcript": "hi", "audio": "a.wav"}, {"text": "Hi", "transcript": "hi"}],
        [{"text": "Hi", "audio": "a.wav", "path": "x.wav"}, {"text": "Hi", "path": "y.wav"}],
        [{"text": "Hi", "reference": "anna.wav"}, {"text": "Hi", "reference": "prompts/bob"}],
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_column_never_changes_its_meaning_between_rows(rows, order):
    with pytest.raises(InputError, match=r"row 2: the column .* here, but .* in row 1"):
        load_benchmark(rows[::order])


def test_rows_may_differ_where_no_column_changes_its_meaning(read):
    rows = [{"text": "Hi", "reference": ""}, {"sentence": "Ho", "reference": "anna.wav"}]
    items = read(*map(json.dumps, rows), name="a.jsonl")
    assert [(item.text, bool(item.ref_audio)) for item in items] == [("Hi", False), ("Ho", True)]


def test_a_missing_clip_does_not_move_its_column_to_another_folder(read, put):
    put("clips/a.wav"), put("clips/b.wav"), put("b.wav")
    with pytest.raises(InputError, match="earlier rows' paths start from"):
        read("audio,text", "a.wav,Hi", "b.wav,Ho")


def test_numbered_takes_are_found_by_one_layout(put, tmp_path):
    def found(ids):
        rows = [{"id": id, "take": take, "text": id} for id in ids for take in "12"]
        clips = [put(f"{ids}/{row['id']}/{row['take']}.wav") for row in rows]
        benchmark, _ = find_clips(load_benchmark(rows), tmp_path / ids)
        return [item.audio for item in benchmark.items] == clips

    assert found("123")
    with pytest.raises(InputError, match="could be named"):
        found("12")


def test_a_subfolder_that_lacks_all_its_clips_is_named(put, tmp_path):
    put("easy/a.wav"), put("easy/a.txt", "Hi"), put("hard/b.txt", "Ho")
    assert "hard/b.txt" in load_benchmark(tmp_path).notes[0]


def test_a_column_of_text_files_is_not_scored_as_texts(read, put):
    assert read("id,text", "a,Open notes.txt")[0].text == "Open notes.txt"
    put("texts/a.txt", "Hi")
    with pytest.raises(InputError, match="the text column names files"):
        read("id,text", "a,texts/a.txt")


def test_a_clips_text_may_come_from_a_file(demo_copy, cli):
    Path("chapter.txt").write_text("Each ticket\r\nwill cost $45.\r\n", "utf-8-sig", newline="")
    options = ("--metrics", "silence", "--out-dir", "run")
    assert cli("score", "good/price.flac", "--text-file", "chapter.txt", *options).code == 0
    run = voxgauge.score("good/price.flac", text_file=Path("chapter.txt"), metrics="silence")
    for one in (run, voxgauge.load_run("run")):
        assert one.items[0].item.text == "Each ticket\nwill cost $45."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good/price.flac", "--text", "my chapter"], "pass --text-file my chapter"),
        (["good/price.flac", "--text", "texts/mistyped.txt"], "pass --text-file texts/"),
        (["good/price.flac", "--text-file", "mistyped.txt"], "is not a file"),
        (["good/price.flac", "--text-file", "empty.txt"], "is empty"),
        (["good/price.flac", "--text-file", "my chapter", "--text", "Hi"], "Give only one of them"),
        (["items.csv", "--text-file", "my chapter"], "is for one clip"),
    ],
)
def test_a_files_name_is_never_the_text(demo_copy, cli, arguments, message):
    Path("my chapter").write_text("Hello.")
    Path("empty.txt").write_text("\n")
    done = cli("score", *arguments)
    assert (done.code, message in done.err) == (2, True), done.err
