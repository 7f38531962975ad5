"""Miniatures of the published protocols, from `manifest` to `rescore`, with real small models."""

import json
import shutil

import voxgauge
from voxgauge import demo

WHISPER = "openai/whisper-tiny"
CLIP = demo.FOLDER / "good" / "window.flac"
TEXT = "Please close the window before you leave the room."
# As the official scorer writes them, with whisper-tiny as its one recogniser.
OFFICIAL_COLUMNS = (
    "id,subset,voice_id,voice_source,lang,length_bucket,text,text_normalized,"
    "transcript_whisper_tiny,wer_strict_whisper_tiny,wer_strict,wer_norm_whisper_tiny,wer_norm,"
    "wer_robust_whisper_tiny,wer_robust,wer,wer_matched_reference,wer_matched_asr,ssim,utmos,"
    "excess_silence,lead_silence,trail_silence,max_mid_silence,duration_sec,wav_path"
)
OFFICIAL_KEYS = {
    *("system", "benchmark", "n_items", "n_scored", "complete", "asr_models", "wer_policies"),
    *("headline_wer_policy", "utmos_scored", "overall", "by_subset", "by_length_bucket"),
    "by_voice_source",
}
OFFICIAL_FIGURES = {"n"} | {
    f"{metric}_{average}"
    for metric in ("wer", "wer_strict", "wer_norm", "wer_robust", "ssim", "utmos", "excess_silence")
    for average in ("mean", "median")
}


def summary(folder):
    return json.loads((folder / "summary.json").read_text("utf-8"))


def test_zerobench(zerobench, cli, put, read_csv, read_jsonl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    english = {"lang": "en", "text": TEXT.replace("Please", "Pls"), "text_normalized": TEXT}
    rows = [row | english for row in read_jsonl(zerobench / "metadata.jsonl")]
    put(zerobench / "metadata.jsonl", "\n".join(map(json.dumps, rows)))
    for prompt in (zerobench / "audio").iterdir():
        shutil.copy(demo.FOLDER / "prompts" / "linda.flac", prompt)

    assert cli("manifest", "--benchmark", zerobench, "--out", "todo.jsonl").code == 0
    for row in read_jsonl(tmp_path / "todo.jsonl"):
        put(f"my_wavs/{row['output_wav']}", CLIP.read_bytes())
    flags = ("--wav_dir", "my_wavs", "--asr", WHISPER, "--speaker", "resemblyzer", "--skip_utmos")
    assert cli("score", "--benchmark", zerobench, "--name", "MyModel", *flags).code == 0

    run = tmp_path / "MyModel_zerobench"
    scores, figures = read_csv(run), summary(run)
    assert ",".join(scores[0]).startswith(OFFICIAL_COLUMNS)
    assert {(float(s["wer_strict"]), float(s["wer_norm"])) for s in scores} == {(0.111111, 0.0)}
    assert figures.keys() >= OFFICIAL_KEYS
    for group in (figures["overall"], figures["by_voice_source"]["libri"]):
        assert group.keys() >= OFFICIAL_FIGURES
    assert (figures["benchmark"], figures["complete"]) == ("zeroweight-ai/ZeroBench-TTS", True)

    assert cli("rescore", run).code == 0
    assert (read_csv(run), summary(run)) == (scores, figures)
    assert cli("score", "todo.jsonl", "--out_dir", "listed", *flags).code == 0
    assert read_csv(tmp_path / "listed") == scores

    cli("manifest", zerobench, "--out", "todo.jsonl", "--normalized", "--subsets", "vietnamese")
    assert cli("score", "todo.jsonl", "--out_dir", "ablation", *flags).code == 0
    ablation = summary(tmp_path / "ablation")
    assert (ablation["n_items"], ablation["n_scored"], ablation["complete"]) == (7, 2, False)
    assert ablation["overall"]["wer_strict_mean"] == 0.111111
    assert any("normalised" in label for label in ablation["labels"])


def test_cml_tts(make_cml, cli, put, read_csv, read_jsonl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    splits = {"train": {1: 3}, "test": {2: 3}}
    make_cml("cml/cml_tts_dataset_polish_v0.1", splits, audio=CLIP.read_bytes())
    make_cml("cml/german", splits, audio=CLIP.read_bytes(), hub=True)

    assert cli("manifest", "cml", "--out", "todo.jsonl", "--sentences", 4).code == 0
    for row in read_jsonl(tmp_path / "todo.jsonl"):
        put(f"my_wavs/{row['output_wav']}", CLIP.read_bytes())
    scored = cli("score", "todo.jsonl", "--wav-dir", "my_wavs", "--metrics", "similarity")
    assert scored.code == 0

    scores = read_csv(tmp_path / "my_wavs_cml-tts")
    assert sorted((s["lang"], s["condition"]) for s in scores) == sorted(
        2 * [(lang, condition) for lang in ("de", "pl") for condition in ("seen", "unseen")]
    )
    assert all(float(score["secs"]) > 0.999 for score in scores)  # each clip is its own recording
    assert summary(tmp_path / "my_wavs_cml-tts")["complete"]


def test_each_recogniser_has_its_own_limit_of_tokens(demo_rows, tmp_path):
    (protocol := tmp_path / "limits.toml").write_text(
        f'extends = "leaderboard"\nwer.max_new_tokens."{WHISPER}" = 2'
    )
    asr = [WHISPER, "openai/whisper-base"]
    run = voxgauge.score(demo_rows[:1], protocol=protocol, metrics="wer", asr=asr)
    limited, whole = run.items[0].measurement.transcripts.values()
    assert len(limited.split()) <= 2 < len(whole.split())
    limits = voxgauge.protocols.load_protocol("leaderboard").tables["wer"]["max_new_tokens"]
    assert limits == {"Qwen/Qwen3-ASR-1.7B-hf": 256, "openai/whisper-large-v3": 444}
