"""What `synth` keeps, makes again and refuses to touch, and how `score` reads its folder."""

from pathlib import Path

import pytest
import soundfile

import voxgauge
from voxgauge.manifests.synth_log import LOG_NAME


@pytest.fixture
def synth(tone):
    """Run without a warm-up, and return the texts that the engine was given."""

    def run(source, wav_dir="out", **options):
        texts = []

        def speak(text, voice=None, ref_audio=None):
            texts.append(text)
            if "bad" in text:
                raise ValueError("refused")
            return tone(0.3 + len(text) / 100), 24_000

        voxgauge.synth(source, wav_dir, function=speak, warmup=0, **options)
        return texts

    return run


def rows(*texts, **columns):
    return [{"id": f"r{at}", "text": t, "lang": "en"} | columns for at, t in enumerate(texts)]


def test_only_what_has_changed_is_made_again(synth, tone):
    soundfile.write("prompt.wav", tone(), 24_000)
    assert synth(rows("a", "b", ref_audio="prompt.wav")) == ["a", "b"]
    changed = rows("a", "c", ref_audio="prompt.wav")
    assert synth(changed) == ["c"]
    assert synth([row | {"subset": "s"} for row in changed], concurrency=2, timeout=9) == []
    Path("out/r0.wav").unlink()
    assert synth(changed) == ["a"]
    soundfile.write("prompt.wav", tone(0.6), 24_000)
    for options in ({}, {"voice": "v"}, {"voice": "v", "revision": "2"}):
        assert synth(changed, **options) == ["a", "c"]


def test_a_clip_of_an_earlier_text_is_not_scored_when_the_new_text_fails(synth, scored):
    synth(rows("a", "b"))
    synth(rows("a", "bad"))
    assert scored(rows("a", "bad"))["r1"].status != "ok"
    synth(rows("a", "mended"))
    assert scored(rows("a", "mended"))["r1"].status == "ok"


@pytest.mark.parametrize("was_ours", [False, True])
def test_audio_that_synth_did_not_write_is_never_replaced(was_ours, synth):
    Path("out").mkdir()
    if was_ours:
        synth(rows("a", "b"))
    Path("out/r1.wav").write_bytes(b"a recording")
    with pytest.raises(voxgauge.InputError, match=r"r1\.wav is in the way"):
        synth(rows("x", "y"))
    assert Path("out/r1.wav").read_bytes() == b"a recording"


def test_a_file_that_arrives_during_the_run_is_not_replaced(tone):
    def speak(text):
        Path("out/r0.wav").write_bytes(b"a recording")
        return tone(), 24_000

    with pytest.raises(voxgauge.InputError, match="in the way"):
        voxgauge.synth(rows("a"), "out", function=speak)
    assert Path("out/r0.wav").read_bytes() == b"a recording"


def test_our_own_clip_is_not_replaced_when_it_is_a_prompt(synth):
    synth(rows("a"))
    with pytest.raises(voxgauge.InputError, match="part of the benchmark"):
        synth(rows("b", ref_audio="out/r0.wav"))


def test_any_id_gets_a_clip_of_its_own_inside_the_folder(synth, scored):
    ids = ["../up", "/root", "A", "a", "a.wav", "what?", "what*", ".hidden", "x" * 300, "s/1", "."]
    items = [{"id": id, "text": "t" * n, "lang": "en"} for n, id in enumerate(ids, 1)]
    synth(items)
    assert [path.name for path in Path().iterdir()] == ["out"]
    assert synth(items[3:]) == []
    durations = [score.measurement.duration for score in scored(items).values()]
    assert durations == pytest.approx([0.3 + n / 100 for n in range(1, len(ids) + 1)], abs=1e-3)


def test_rows_without_ids_keep_their_clips_when_a_row_is_added(synth, scored):
    Path("texts.csv").write_text("text,lang\nsame,en\nsame,en\n")
    assert synth("texts.csv") == ["same", "same"]
    Path("texts.csv").write_text("text,lang\nnew first row,en\nsame,en\nsame,en\n")
    with pytest.raises(voxgauge.InputError, match=r"1 of 3 clips are missing.*Run it again"):
        scored("texts.csv")
    assert synth("texts.csv") == ["new first row"]
    assert scored("texts.csv")["1"].measurement.duration == pytest.approx(0.43)


def test_takes_are_added_to_a_folder_and_scored_from_it(synth):
    items = rows("a", "bad")
    synth(items)
    assert sorted(synth(items, takes=3)) == ["a", "a", "bad", "bad", "bad"]
    assert synth(items) == ["bad"] * 3
    for wav_dir, takes in (("out", False), (sorted(Path("out").glob("take?")), True)):
        run = voxgauge.score(items, wav_dir=wav_dir, takes=takes, metrics="silence")
        assert (len(run.takes.names), run.n_items) == (3, 6)
        assert [score.values["ttfa"] is None for score in run.items] == [False, True] * 3
    with pytest.raises(voxgauge.InputError, match=r"Remove .*take3"):
        synth(items, takes=2)


def test_a_manifest_with_takes_of_its_own(synth):
    items = [{"id": id, "take": take, "text": "a", "lang": "en"} for id in "12" for take in "12"]
    assert len(synth(items)) == 4
    run = voxgauge.score(items, wav_dir="out", metrics="latency")
    assert len({score.item.audio for score in run.items if score.values["ttfa"]}) == 4


def test_the_folder_reads_without_a_manifest_and_its_failures_count(synth):
    synth(rows("a", "bad"))
    run = voxgauge.score("out", metrics="silence")
    assert [(s.item.id, s.status == "ok") for s in run.items] == [("r0", True), ("r1", False)]
    assert run.value("ttfa") > 0 and not run.setup.notes


@pytest.mark.parametrize("layout", ["text files", "audio column"])
def test_clips_are_made_where_the_manifest_expects_them(layout, synth):
    Path("out").mkdir()
    if layout == "text files":
        source = "out"
        Path("out/one.txt").write_text("a")
        Path("out/two.txt").write_text("bad")
    else:
        source = "items.csv"
        Path(source).write_text("text,audio\na,out/one.wav\nbad,out/two.wav\n")
    assert (synth(source), synth(source)) == (["a", "bad"], ["bad"])
    run = voxgauge.score(source, metrics="latency", lang="en")
    assert [score.status == "ok" for score in run.items] == [True, False]


def test_a_run_goes_on_after_a_power_cut(synth, scored):
    synth(rows("a", "b"))
    Path("out/r1.wav").write_bytes(b"")
    with Path("out", LOG_NAME).open("a") as log:
        log.write('{"file":"r2.w')
    assert synth(rows("a", "b", "c")) == ["b", "c"]
    assert all(score.values["ttfa"] for score in scored(rows("a", "b", "c")).values())


def test_a_copy_with_decomposed_accents_keeps_its_timings(synth, scored):
    items = [{"id": "caf\xe9", "text": "a", "lang": "en"}]
    synth(items)
    Path("out/caf\xe9.wav").rename("out/cafe\u0301.wav")
    assert scored(items)["caf\xe9"].values["ttfa"]


def test_a_damaged_log_is_named(synth, scored):
    synth(rows("a", "b"))
    log = Path("out", LOG_NAME)
    log.write_text(log.read_text().replace("r0.wav", "../r0.wav"))
    with pytest.raises(voxgauge.InputError, match=r"ndjson, line 1: .* under the folder"):
        scored(rows("a", "b"))


def test_a_benchmark_by_name_and_the_command_that_is_suggested(cli, serve):
    options = ["--wav-dir", "out", "--url", serve().url, "--lang", "en", "--subsets", "long"]
    suggested = cli("synth", "stress", *options).out.partition("Next: voxgauge ")[2].split()
    result = cli(*suggested, "--metrics", "latency")
    assert result.code == 0 and "TTFA, p95" in result.out
