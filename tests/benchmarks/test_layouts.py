"""The benchmarks that papers report, as folders in their own layouts, with small models."""

import csv
import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import close_session, constants

import voxgauge
from voxgauge import demo
from voxgauge.benchmarks import (
    cv3,
    librispeech_pc,
    load_benchmark,
    longeval,
    minimax,
    write_manifest,
)
from voxgauge.errors import InputError, RunError
from voxgauge.models import requirements

CLIP = (demo.FOLDER / "good" / "window.flac").read_bytes()
PROMPT = (demo.FOLDER / "prompts" / "linda.flac").read_bytes()
TEXT = "Please close the window before you leave the room."
READ = "PLEASE CLOSE THE WINDOW BEFORE YOU LEAVE THE ROOM"
SMALL = ("--asr", "openai/whisper-tiny", "--speaker", "resemblyzer", "--metrics", "wer,similarity")
COMMIT = "c" * 40
PAIR = f'1-2-0001\t2.7\tHe said "no"!\t1-3-0004\t3.1\t"{TEXT}\n'


def cv3_split(task, split):
    folder = f"data/{task}/{split}"
    return {
        f"{folder}/text": f"uttid_1 {TEXT}\n",
        f"{folder}/prompt_text": "uttid_1 Good morning.\n",
        f"{folder}/prompt_wav.scp": f"uttid_1 data/{task}//{split}/waveform/prompt_audio_1.wav\n",
        f"{folder}/waveform/prompt_audio_1.wav": PROMPT,
    }


def script(turns, *voices):
    row = {"id": "bbc.1", "speaker_audios": voices, "tags": ["ntrex"], "turns": turns}
    return json.dumps(row | {"language": "en"}) + "\n"


HALVES = ["Please close the window", "before you leave the room."]
PROMPTS = [f"download/dialog_testset/en/prompt_wavs/{name}.wav" for name in "AB"]
VOICES = {"ntrex_dialogs/en/a.wav": PROMPT, "ntrex_dialogs/en/b.wav": CLIP}
COPIES = {
    "librispeech-pc": {
        librispeech_pc.LIST: PAIR,
        "test-clean/1/2/1-2-0001.flac": PROMPT,
        "test-clean/1/3/1-3-0004.flac": CLIP,
        "test-clean/1/3/1-3.trans.txt": f"1-3-0003 ANOTHER ONE\n1-3-0004 {READ}\n",
    },
    "minimax": {
        "text/english.txt": f"english_female|{TEXT}\n\nenglish_male|{TEXT}\nenglish_female|{TEXT}",
        "speaker/prompt_text.txt": "f.mp3|Good | morning.\nm.mp3|Good night.\n",
        "speaker/english/english_female/f.mp3": PROMPT,
        "speaker/english/english_male/m.mp3": PROMPT,
    },
    "cv3": cv3_split("zero_shot", "en")
    | cv3_split("cross_lingual_zeroshot", "to_hard_en")
    | cv3_split("emotion_zeroshot", "en"),
    "zipvoice-dialog": {
        "en/test.tsv": "\t".join(
            ["x-0", "Hi.", "Ho.", *PROMPTS, "[S1] {} [S2] {}".format(*HALVES)]
        ),
        "en/prompt_wavs/A.wav": PROMPT,
        "en/prompt_wavs/B.wav": CLIP,
        "en/ground_truth_wavs/x-0.wav": CLIP,
    },
    "longeval": {
        "datasets/ntrex_eng.jsonl": script(HALVES, "ntrex_dialogs/en/a.wav"),
        "datasets/synth_dialogs_en.jsonl": script(HALVES, *VOICES),
        "datasets/ntrex_n15_eng.jsonl": script(HALVES, "ntrex_dialogs/en/a.wav"),
        "voices/ntrex_dialogs/en/a.txt": "Good morning.\n",
    }
    | {f"voices/{name}": content for name, content in VOICES.items()},
    "seed-tts": {
        "en/meta.lst": f"a|Hi.|prompt-wavs/p.wav|{TEXT}\n",
        "en/prompt-wavs/p.wav": PROMPT,
    },
}
OUTPUTS = {
    "librispeech-pc": ["1-3-0004.wav"],
    "minimax": ["english_female_001.wav", "english_male_001.wav", "english_female_002.wav"],
    "cv3": ["to_hard_en/wavs/uttid_1.wav", "en/wavs/uttid_1.wav"],
    "zipvoice-dialog": ["x-0.wav"],
    "longeval": ["ntrex_eng/bbc.1.wav", "synth_dialogs_en/bbc.1.wav"],
    "seed-tts": ["a.wav"],
}


@pytest.fixture
def copy(put, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files):
        for name, content in files.items():
            put(f"copy/{name}", content)
        return tmp_path / "copy"

    return make


@pytest.mark.parametrize("name", COPIES)
def test_manifest_score_and_rescore(name, copy, cli, put, read_jsonl, read_csv, tmp_path):
    data = copy(COPIES[name])
    assert cli("manifest", name, "--data", data, "--out", "todo.jsonl").code == 0
    todo = read_jsonl(tmp_path / "todo.jsonl")
    assert [row["output_wav"] for row in todo] == OUTPUTS[name]
    for row in todo:
        put(f"wavs/{row['output_wav']}", CLIP)

    assert cli("score", name, "--data", data, "--wav-dir", "wavs", *SMALL).code == 0
    scores = read_csv(run := tmp_path / f"wavs_{name}")
    assert [float(score["wer"]) for score in scores] == [0] * len(todo)
    assert all(float(score.get("sim") or score["similarity"]) > 0.3 for score in scores)
    assert cli("rescore", run).code == 0
    assert read_csv(run) == scores
    assert cli("score", "todo.jsonl", "--wav-dir", "wavs", "--out-dir", "listed", *SMALL).code == 0
    assert read_csv(tmp_path / "listed") == scores
    labels = json.loads((run / "summary.json").read_text("utf-8"))["labels"]
    is_ours = any("voxgauge's own" in label for label in labels)
    assert is_ours == (name in ("zipvoice-dialog", "longeval"))


def test_librispeech_keeps_quotation_marks_and_says_that_the_list_is_not_f5s(copy):
    data = copy(COPIES["librispeech-pc"])
    for source in (data, data / librispeech_pc.LIST):
        (item,) = (benchmark := load_benchmark(source)).items
        assert (item.text, item.ref_text, item.voice_id) == (f'"{TEXT}', 'He said "no"!', "1")
        assert (item.ref_audio.read_bytes(), item.gt_audio.read_bytes()) == (PROMPT, CLIP)
        assert (benchmark.protocol, benchmark.n_total) == ("librispeech-pc", 1127)
        assert "differs from the list" in benchmark.notes[0]


def with_transcript(name, data, transcript, **options):
    """Write a benchmark's manifest, and add a transcript to each line in place of a clip."""
    write_manifest(name, listed := data.parent / "todo.jsonl", data=data)
    rows = [json.loads(line) for line in listed.read_text("utf-8").splitlines()]
    lines = [json.dumps(row | {"transcript_mine": transcript(row)}) + "\n" for row in rows]
    listed.write_text("".join(lines))
    return voxgauge.score(listed, metrics="wer", **options), rows


def test_k2_scores_against_librispeechs_transcripts_and_f5_against_the_list(copy, tmp_path):
    book = PAIR.replace("leave the room", "quit the room")
    data = copy(COPIES["librispeech-pc"] | {librispeech_pc.LIST: book})
    k2, rows = with_transcript("librispeech-pc", data, lambda _: READ, protocol="librispeech-pc-k2")
    assert "quit" in rows[0]["text"]  # which both recipes synthesise
    assert k2.value("wer") == 0
    k2, _ = with_transcript(
        "librispeech-pc", data, lambda row: row["text"], protocol=k2.setup.protocol["name"]
    )
    assert k2.value("wer") == pytest.approx(1 / 9)
    f5, _ = with_transcript("librispeech-pc", data, lambda _: READ, out_dir=tmp_path / "f5")
    assert f5.value("wer") == pytest.approx(1 / 9)
    assert voxgauge.rescore(f5.folder, protocol="librispeech-pc-k2").value("wer") == 0


def test_k2_refuses_a_copy_without_the_transcripts(copy):
    data = copy(COPIES["librispeech-pc"])
    (data / "test-clean/1/3/1-3.trans.txt").unlink()
    assert load_benchmark(data).items
    with pytest.raises(InputError, match=r"none for 1-3-0004\. Put each .*trans\.txt"):
        load_benchmark(data, protocol="librispeech-pc-k2")


BEYOND_THE_LEADERBOARD = {
    "seed-tts": ("hard", {"zh/hardcase.lst": "b|你好|prompt-wavs/p.wav|四是四"}),
    "cv3": ("hard_en", cv3_split("zero_shot", "hard_en")),
    "minimax": (
        "ukrainian",
        {
            "text/ukrainian.txt": "ukrainian_male|Привіт",
            "speaker/ukrainian/ukrainian_male/m.mp3": "",
        },
    ),
}


@pytest.mark.parametrize("name", BEYOND_THE_LEADERBOARD)
def test_the_leaderboard_takes_only_its_own_subsets_unless_others_are_named(name, copy):
    def right_in_its_subsets(row):
        return row["text"] if row["subset"] in ("en", "english") else "wrong"

    def subsets(**options):
        return {item.subset for item in load_benchmark(name, data=data, **options).items}

    other, files = BEYOND_THE_LEADERBOARD[name]
    data = copy(COPIES[name] | files)
    run, _ = with_transcript(name, data, right_in_its_subsets, protocol="leaderboard")
    assert run.setup.layout.summary["mean_of_subsets"] == {"wer": 0}
    assert run.complete
    assert any("Left out" in note and other in note for note in run.setup.notes)
    whole, _ = with_transcript(name, data, right_in_its_subsets, out_dir=data.parent / "whole")
    rescored = voxgauge.rescore(whole.folder, protocol="leaderboard")
    assert rescored.setup.layout.summary["mean_of_subsets"] == {"wer": 0}
    assert "rules.en:v2" in rescored.signature.replace("=", ":")

    (own,) = subsets(protocol="leaderboard")
    assert subsets(protocol="leaderboard", subsets=[own, other]) == {own, other}
    assert other in subsets()
    if name == "cv3":
        assert subsets(protocol="leaderboard", subsets="zero_shot") == {"en"}
        assert subsets(protocol="leaderboard", subsets="cross_lingual_zeroshot") == {"to_hard_en"}


@pytest.mark.parametrize("source", ["copy", "copy/en/meta.lst"])
def test_seed_ttss_human_recordings_are_found_beside_a_list_of_four_fields(source, copy, put):
    lines = "".join(f"{name}|Hi.|prompt-wavs/p.wav|{TEXT}\n" for name in "ab")
    data = copy(COPIES["seed-tts"] | {"en/meta.lst": lines, "en/wavs/a.wav": CLIP})
    items = load_benchmark("seed-tts", data=source).items
    assert [item.gt_audio for item in items] == [data / "en/wavs/a.wav", None]

    for name in "ab":
        put(f"out/{name}.wav", CLIP)
    run = voxgauge.score("seed-tts", data=source, wav_dir="out", metrics="silence", human=True)
    assert [item.human is not None for item in run.items] == [True, False]


def test_clips_beside_a_users_own_list_are_not_taken_for_human_recordings(copy):
    data = copy({"meta.lst": f"a|Hi.|voices/p.wav|{TEXT}", "wavs/a.wav": CLIP})
    assert load_benchmark(data / "meta.lst").items[0].gt_audio is None


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_list_that_a_spreadsheet_saved_reads_the_same(quoting, copy):
    data = copy(COPIES["librispeech-pc"])
    published = load_benchmark(data).items
    with (data / librispeech_pc.LIST).open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter="\t", quoting=quoting).writerow(PAIR.strip().split("\t"))
    assert load_benchmark(data).items == published


def test_minimax_has_a_language_for_each_file(copy):
    names = {"cantonese": "yue", "chinese": "zh", "greek": "el", "ukrainian": "uk"}
    files = {f"text/{name}.txt": f"{name}_male|a" for name in names}
    files |= {f"speaker/{name}/{name}_male/m.mp3": "" for name in names}
    data = copy(COPIES["minimax"] | files)
    items = load_benchmark(data).items
    assert {item.subset: item.lang for item in items} == names | {"english": "en"}
    assert {item.ref_text for item in items} == {"Good | morning.", "Good night."}

    for name in ("greek", "chinese"):
        (data / f"speaker/{name}/{name}_male/m.mp3").unlink()
    with pytest.raises(InputError, match="does not for chinese_male, greek_male"):
        load_benchmark(data)
    assert len(load_benchmark(data, subsets=["english"]).items) == 3


@pytest.mark.parametrize(
    "folder", ["out", "out/zero_shot", "out/zero_shot/en", "out/zero_shot/en/wavs"]
)
def test_cv3s_clips_are_found_from_any_level_of_its_results(folder, copy, cli, put):
    data = copy(COPIES["cv3"])
    put("out/zero_shot/en/wavs/uttid_1.wav", CLIP)
    command = ("score", "cv3", "--data", data, "--wav-dir", folder, "--metrics", "silence")
    assert cli(*command, "--subsets", "en").code == 0
    assert "clips are missing: to_hard_en/uttid_1" in cli(*command).err


def test_cv3s_tasks_are_chosen_by_name_or_by_folder(copy, tmp_path):
    data = copy(COPIES["cv3"])
    write_manifest(data, listed := tmp_path / "todo.jsonl")
    chosen = [load_benchmark(source, subsets="zero_shot") for source in (data, listed)]
    chosen += [load_benchmark(data / "data" / folder) for folder in ("zero_shot", "zero_shot/en")]
    for benchmark in chosen:
        assert (benchmark.protocol, [i.id for i in benchmark.items]) == ("cv3", ["en/uttid_1"])


def test_ztts2_keeps_its_tasks_apart_and_is_not_called_cv3(copy):
    target = {"data/in-the-wild/en/target_wav.scp": "uttid_1 data/in-the-wild/en/target_wav/1.wav"}
    files = cv3_split("clean", "en") | cv3_split("clean", "fil") | cv3_split("in-the-wild", "en")
    benchmark = load_benchmark("cv3", data=(data := copy(files | target)))
    found = [(item.subset, item.lang) for item in benchmark.items]
    assert found == [("clean/en", "en"), ("clean/fil", "tl"), ("in-the-wild/en", "en")]
    assert benchmark.items[2].gt_audio == data / "data/in-the-wild/en/target_wav/1.wav"
    assert benchmark.name == "ZTTS2-Eval"
    assert "own scorer" in benchmark.notes[0]


def test_dialogues_have_turns_and_a_prompt_for_each_speaker(copy):
    data = copy(COPIES["zipvoice-dialog"] | COPIES["longeval"])
    monologue, dialogue = load_benchmark("longeval", data=data).items
    assert (monologue.text, monologue.turns, monologue.ref_text) == (TEXT, (), "Good morning.")
    for item in (dialogue, *load_benchmark("zipvoice-dialog", data=data).items):
        assert item.turns == tuple(zip(("S1", "S2"), HALVES, strict=True))
        assert [prompt.read_bytes() for prompt in item.prompts.values()] == [PROMPT, CLIP]

    copy({"zh/test.tsv": "y\t[S1]你好[S2]再见\tboth.wav\t[S1]早[S2]晚", "zh/both.wav": PROMPT})
    merged = load_benchmark("zipvoice-dialog", data=data, subsets=["zh"])
    assert [(item.lang, item.turns) for item in merged.items] == [("zh", ())]
    assert "one prompt with both voices" in merged.notes[0]


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("librispeech-pc", librispeech_pc.LIST, PAIR + "a\tb", "line 2: a line must hold"),
        ("librispeech-pc", librispeech_pc.LIST, "../" + PAIR, "line 1: '../1-2-0001' is not an id"),
        ("minimax", "text/english.txt", "no speaker", "english.txt, line 1: a line must hold"),
        ("cv3", "data/zero_shot/en/text", "uttid_2 Hi", "line 1: prompt_wav.scp beside it has no"),
        ("zipvoice-dialog", "en/test.tsv", "a\tb\tc\td\te", "test.tsv, line 1: a line must hold"),
        ("longeval", "datasets/ntrex_eng.jsonl", script("Hi", *VOICES), "`turns` must be a list"),
    ],
)
def test_a_bad_line_is_named(name, file, content, message, copy):
    with pytest.raises(InputError, match=message):
        load_benchmark(name, data=copy(COPIES[name] | {file: content}))


def test_all_that_is_missing_is_named_at_once(copy, cli, put, tmp_path, monkeypatch):
    monkeypatch.setattr(requirements, "find_spec", lambda package: None)
    monkeypatch.setenv("VOXGAUGE_MODELS", str(tmp_path / "models"))
    data = copy(COPIES["cv3"])
    for prompt in data.rglob("*.wav"):
        prompt.unlink()
    for name in OUTPUTS["cv3"]:
        put(f"wavs/{name}", CLIP)
    rest = (".[openai-whisper]", ".[dnsmos]", "eres2net (27 MB)", "openai-whisper-large-v3 (3,090")

    refused = cli("score", "cv3", "--data", data, "--wav-dir", "wavs")
    assert refused.code == 2
    assert all(part in refused.err for part in (*rest, "to_hard_en/waveform", "en/waveform"))
    assert "funasr" not in refused.err
    refused = cli("score", "cv3", "--data", "wavs", "--wav-dir", "wavs")
    assert all(part in refused.err for part in (*rest, "not a copy of CV3-Eval", "For zh: "))


@pytest.fixture
def homes(tmp_path, monkeypatch):
    """Stands in for every home on loopback. Its pages are /web/NAME, or NAME of any data set."""
    pages, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(path := unquote(urlsplit(self.path).path))
            name = path.partition(f"/resolve/{COMMIT}/")[2] or path.removeprefix("/web/")
            tree = [{"type": "file", "path": n, "size": len(pages[n]), "oid": n} for n in pages]
            about = tree if "/tree/" in path else {"id": "a/b", "sha": COMMIT}
            body = json.dumps(about).encode() if path.startswith("/api/") else pages.get(name)
            if body is None or not pages:
                return self.send_error(403)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.end_headers()
            return self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    for module, name, value in (
        (constants, "ENDPOINT", url),
        (
            constants,
            "HUGGINGFACE_CO_URL_TEMPLATE",
            url + "/{repo_id}/resolve/{revision}/{filename}",
        ),
        (constants, "HF_HUB_CACHE", str(tmp_path / "hub")),
        (constants, "HF_HUB_OFFLINE", False),
        (constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True),
        (librispeech_pc, "LIST_URL", f"{url}/web/{librispeech_pc.LIST}"),
        (librispeech_pc, "AUDIO_URL", f"{url}/web/librispeech-pc.tar.gz"),
        (cv3, "URL", f"{url}/web/cv3.tar.gz"),
        (longeval, "LISTS_URL", f"{url}/web/datasets"),
    ):
        monkeypatch.setattr(module, name, value)
    yield pages, asked
    server.shutdown()
    server.server_close()
    close_session()


def as_bytes(files):
    return {n: c if isinstance(c, bytes) else c.encode() for n, c in files.items()}


def archive(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as members:
        for name, content in as_bytes(files).items():
            member = tarfile.TarInfo(f"top/{name}")
            member.size = len(content)
            members.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize("name", sorted(COPIES.keys() - {"seed-tts"}))
def test_data_is_downloaded_once(name, homes, monkeypatch):
    def digest(page):
        return hashlib.sha256(pages.get(page, b"")).hexdigest()

    pages, asked = homes
    with pytest.raises(RunError, match=r"Cannot download(.|\n)*--data") as failure:
        load_benchmark(name)
    assert str(failure.value).count("Cannot") == {"librispeech-pc": 2, "longeval": 4}.get(name, 1)

    packed = archive(COPIES[name] | {"../outside": "text"})
    pages |= as_bytes(COPIES[name] | VOICES) | {f"{name}.tar.gz": packed}
    pages["dialog_testset.tar.gz"] = packed
    monkeypatch.setattr(librispeech_pc, "LIST_SHA256", digest(librispeech_pc.LIST))
    monkeypatch.setattr(librispeech_pc, "AUDIO_SHA256", digest("librispeech-pc.tar.gz"))
    sets = {one: digest(f"datasets/{one}.jsonl") for one in ("ntrex_eng", "synth_dialogs_en")}
    monkeypatch.setattr(longeval, "SHA256", sets)
    monkeypatch.setattr(minimax, "_N_LANGUAGES", 1)

    benchmark = load_benchmark(name)
    assert [item.ref_audio.read_bytes() for item in benchmark.items] == [PROMPT] * len(
        OUTPUTS[name]
    )
    assert not benchmark.notes
    asked.clear()
    assert (load_benchmark(name), asked) == (benchmark, [])


def test_kyutais_texts_load_without_their_voices_and_say_where_those_go(copy, homes):
    data = copy({name: text for name, text in COPIES["longeval"].items() if "jsonl" in name})
    benchmark = load_benchmark("longeval", data=data, subsets=["ntrex_n15_eng"])
    assert [item.id for item in benchmark.items] == ["ntrex_n15_eng/bbc.1"]
    assert f"put it in {data / 'datasets' / 'voices_tts_longeval'}" in benchmark.notes[0]
