"""Synthesise each sentence of a list twice: with one word said right, and with it said wrong.

    pip install piper-tts
    python perf/make_mispronounced_clips.py SENTENCES.txt FOLDER [--voices ljspeech john]

A line of the list is `kind|sentence with a {word}|right phonemes|wrong phonemes`. The phonemes are
espeak's British IPA, which the voices were trained on. For the kind `misreading`, words
stand in place of the phonemes. perf/pronunciation.py scores the result.
"""

import argparse
import json
import re
import wave
from pathlib import Path

from huggingface_hub import hf_hub_download
from piper import PiperVoice

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
MARKED_WORD = re.compile(r"\{(.*)\}")
VOWELS = "aeiouæɐɑɒɔəɛɜɪʊʌ"


def load_voice(name: str) -> PiperVoice:
    model, config = (
        hf_hub_download("rhasspy/piper-voices", VOICES[name] + suffix) for suffix in ("", ".json")
    )
    voice = PiperVoice.load(model, config)
    voice.config.espeak_voice = "en"
    return voice


def speak(voice: PiperVoice, phonemes: list[str], path: Path) -> None:
    samples = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, voice.config.sample_rate, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())


def phonemes_of(voice: PiperVoice, text: str) -> str:
    return " ".join("".join(sentence) for sentence in voice.phonemize(text))


def sentence_phonemes(voice: PiperVoice, sentence: str, word_phonemes: str) -> list[str]:
    """Return the phonemes of the sentence, with the given ones for its marked word."""
    # The stand-in begins as the word does, because "the" changes before a vowel.
    stand_in = "oblitz" if word_phonemes.lstrip("ˈˌ")[0] in VOWELS else "zoblitz"
    phonemes = phonemes_of(voice, MARKED_WORD.sub(stand_in, sentence))
    replaced, count = re.subn(r"z?ˈ?[ɒɑəo]\S{0,2}bl\S{1,2}ts", word_phonemes, phonemes)
    if count != 1:
        raise SystemExit(f"The marked word was not found in the phonemes of {sentence!r}.")
    return list(replaced.replace("g", "ɡ"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sentences", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--voices", nargs="+", choices=VOICES, default=list(VOICES))
    args = parser.parse_args()

    lines = args.sentences.read_text("utf-8").splitlines()
    cases = [line.split("|") for line in lines if line and not line.startswith("#")]
    args.folder.mkdir(parents=True, exist_ok=True)
    with (args.folder / "clips.jsonl").open("w", encoding="utf-8") as listing:
        for name in args.voices:
            voice = load_voice(name)
            for number, (kind, sentence, right, wrong) in enumerate(cases):
                for said, word_phonemes in (("right", right), ("wrong", wrong)):
                    audio = f"{name}_{number:03}_{said}.wav"
                    if not (args.folder / audio).exists():
                        if kind == "misreading":
                            phonemes = list(
                                phonemes_of(voice, MARKED_WORD.sub(word_phonemes, sentence))
                            )
                        else:
                            phonemes = sentence_phonemes(voice, sentence, word_phonemes)
                        speak(voice, phonemes, args.folder / audio)
                    row = {"audio": audio, "voice": name, "kind": kind, "sentence": sentence}
                    print(json.dumps(row | {"phonemes": right, "said": said}), file=listing)


if __name__ == "__main__":
    main()
