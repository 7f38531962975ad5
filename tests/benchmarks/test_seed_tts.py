import pytest

from voxgauge.benchmarks import load_benchmark, write_manifest
from voxgauge.errors import InputError


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('u1|"Hi" there', ("", None, None)),
        ('u1.wav|"Hi" there|p/a.wav', ("", "a.wav", None)),
        ('u1|"Prompt|p/a.wav|"Hi" there', ('"Prompt', "a.wav", None)),
        ('u1|Prompt.|p/a.wav|"Hi" there|wavs/u1.wav', ("Prompt.", "a.wav", "u1.wav")),
    ],
)
def test_the_four_forms(line, expected, put, tmp_path):
    path = put("en/meta.lst", line + "\r\n")
    write_manifest(path, tmp_path / "m.jsonl")
    for source in (path, path.parent, tmp_path / "m.jsonl"):
        benchmark = load_benchmark(source)
        (item,) = benchmark.items
        assert (benchmark.protocol, item.id, item.lang) == ("seed-tts", "u1", "en")
        assert (item.text, item.audio) == ('"Hi" there', None)
        names = [audio and audio.name for audio in (item.ref_audio, item.gt_audio)]
        assert (item.ref_text, *names) == expected
        assert item.ref_audio in (None, tmp_path / "en" / "p" / "a.wav")


def test_the_language_comes_from_the_caller_or_the_path(put):
    line = "u1|你好|a.wav"
    assert load_benchmark(put("zh/hardcase.lst", line)).items[0].lang == "zh"
    assert load_benchmark(put("zh/meta.lst", line), lang="yue").items[0].lang == "yue"
    assert load_benchmark(put("zh/mine/meta.lst", line)).items[0].lang == ""


def test_the_protocol_settles_a_list_of_pairs(put):
    path = put("list.txt", "u1|Hello")
    assert load_benchmark(path).protocol is None
    assert load_benchmark(path, protocol="seed-tts").protocol == "seed-tts"


def test_a_pipe_in_a_text_is_refused(put):
    with pytest.raises(InputError, match=r"meta.lst, row 2: a seed-tts line"):
        load_benchmark(put("meta.lst", "u1|A|a.wav|B\nu2|A|or B|a.wav|C"))
    with pytest.raises(InputError, match=r"meta.lst, row 2: a seed-tts line"):
        load_benchmark(put("meta.lst", "u1|A|a.wav|B\nu2|A|a.wav|B|or C"))


def test_the_whole_download_asks_which_list(put, tmp_path):
    put("en/meta.lst", "u1|Hi"), put("zh/meta.lst", "u1|你好")
    with pytest.raises(InputError, match=r"several manifests: en.meta.lst, zh.meta.lst"):
        load_benchmark(tmp_path)


def test_by_name_the_lists_are_subsets(put, tmp_path):
    put("en/meta.lst", "e1|P|p/a.wav|Hi"), put("zh/meta.lst", "z1|你好|p/a.wav")
    put("zh/hardcase.lst", "h1|你好|p/a.wav")
    hard = load_benchmark("seed-tts", data=tmp_path, subsets=["hard"])
    assert (hard.protocol, hard.n_total) == ("seed-tts", 3)
    assert [(i.id, i.lang, i.ref_audio) for i in hard.items] == [
        ("h1", "zh", tmp_path / "zh" / "p" / "a.wav")
    ]
    assert load_benchmark("seed-tts", data=put("pairs.txt", "u1|Hi")).protocol == "seed-tts"


def test_lang_neither_relabels_nor_silently_keeps_the_other_subsets(put, tmp_path):
    put("en/meta.lst", "e1|Hi"), put("zh/meta.lst", "z1|你好")
    whole = load_benchmark("seed-tts", data=tmp_path, lang="en")
    assert [item.lang for item in whole.items] == ["en", "zh"]
    assert "Choose with --subsets" in whole.notes[0]
    assert not load_benchmark("seed-tts", data=tmp_path, lang="en", subsets="en").notes


def test_another_folder_is_no_copy(tmp_path):
    with pytest.raises(InputError, match="not a copy of seed-tts-eval"):
        load_benchmark("seed-tts", data=tmp_path)
