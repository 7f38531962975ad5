import pytest

import voxgauge
from voxgauge.metrics.registry import named
from voxgauge.protocols import builtin_names, load_protocol

ROW = {"id": "a", "text": "It has fifty turns", "lang": "en", "transcript_mine": "it has 50 turns"}


def write(folder, text, name="mine.toml", encoding="utf-8"):
    (folder / name).write_text(text, encoding=encoding)
    return folder / name


def test_the_list_names_every_protocol_with_its_models(cli):
    listing = cli("protocols").out
    assert {"accurate", "cml-tts", "quick", "seed-tts", "zerobench"} < set(builtin_names())
    for expected in (*builtin_names(), "vinai/PhoWhisper-large", "paraformer-zh", " MB"):
        assert expected in listing
    assert "xlsr-53-dutch" not in cli("protocols", "cml-tts", "--lang", "German").out


def test_weights_can_be_fetched_ahead(cli, tmp_path):
    protocol = write(tmp_path, 'extends = "quick"\nwer.asr = "openai/whisper-tiny"')
    result = cli("protocols", protocol, "--fetch")
    assert result.code == 0
    assert "on disk" in result.out
    # No protocol names Audiobox's metric: naturalness requires it.
    assert result.out.count("audiobox-aesthetics") == result.out.count("whisper-tiny") == 1


def test_a_file_extends_a_built_in_protocol(tmp_path):
    (tmp_path / "tuned").mkdir()
    text = 'extends = "accurate"\r\n[wer]\r\nasr = ["tuned"]\r\naverage = "mean"\r\n'
    protocol = load_protocol(write(tmp_path, text, encoding="utf-8-sig"))
    wer, mos = (named(metric, protocol).settings for metric in ("wer", "mos"))

    assert (protocol.name, wer.average, mos.model) == ("mine", "mean", "utmosv2")
    assert wer.recognisers("vi") == (str(tmp_path / "tuned"),)


def test_a_changed_recipe_does_not_inherit_published_results(tmp_path):
    assert load_protocol("zerobench").report.published.n_items == 137
    assert load_protocol(write(tmp_path, 'extends = "zerobench"')).report.published is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[wer]\navrage = "mean"', "unknown key 'avrage'.*average"),
        ('[wer]\naverage = "median"', "wer.average.*'pooled' or 'mean'"),
        ('[wer]\nheadline = "robust"', "none of literal, readings"),
        ('[wer.rules.mine]\nacept = "text"', "acept.*accept"),
        ("[wer\n", "line 1"),
        ('extends = "mine.toml"', "extends itself"),
        ('extends = "quik"', "quick"),
        ("", "empty"),
    ],
)
def test_a_bad_file_is_refused_with_the_key_and_the_choices(tmp_path, text, message):
    with pytest.raises(voxgauge.InputError, match=message):
        voxgauge.score([ROW], protocol=write(tmp_path, text))


def test_whatever_changes_a_score_changes_the_signature(tmp_path):
    recipes = [
        "",
        'wer.average = "mean"',
        'wer.headline = "literal"',
        "wer.rules.readings.cap = 1.0",
        'resampler = "soxr"',
    ]
    runs = [
        voxgauge.score([ROW], protocol=write(tmp_path, f'extends = "quick"\n{recipe}'))
        for recipe in recipes
    ]
    plain = write(tmp_path, 'extends = "quick"')
    runs.append(voxgauge.score([ROW], protocol=plain, lexicon=write(tmp_path, "a\tb", "l.tsv")))

    assert len({run.signature for run in runs}) == len(runs)
    assert [run.value("wer") for run in runs[:3]] == [0, 0, 0.25]
