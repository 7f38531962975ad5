"""The `[defects]` table of a protocol file: every threshold at which a defect is flagged."""

from pydantic import NonNegativeFloat, PositiveFloat

from voxgauge.protocols.schema import Section

THRESHOLDS = "defects"  # the table's name


class DefectThresholds(Section):
    """The thresholds, grouped by the flags that they belong to. docs/defects.md describes each.

    The names and the order of the fields go into the checksum in the signature.
    """

    # dead_air: the seconds of silence that are too long for each place.
    silence_at_an_end: PositiveFloat = 1.5
    pause_in_a_phrase: PositiveFloat = 1.4
    pause_between_clauses: PositiveFloat = 1.8
    pause_between_sentences: PositiveFloat = 2.5
    # missing_pause
    share_of_a_break: NonNegativeFloat = 0.5
    # skipped, truncated, babble and garbled
    missing_letters: PositiveFloat = 4
    extra_letters: PositiveFloat = 6
    share_of_words_wrong: PositiveFloat = 0.6
    ending_db: float = -14.0
    # repeated
    likeness_of_a_repetition: PositiveFloat = 0.86
    # mispronounced
    log_odds_of_a_mispronunciation: float = 0.8
    # wrong_voice; with None, the speaker model's own threshold is used.
    similarity: float | None = None
    # clipping and too_quiet
    share_of_samples_clipped: PositiveFloat = 0.0005
    loudness_lufs: float = -64.0
    fade_db: PositiveFloat = 28.0
    # monotone
    pitch_spread_semitones: NonNegativeFloat = 0.6
    # narrowband, clicks and high_noise
    bandwidth_hz: NonNegativeFloat = 5600
    size_of_clicks: PositiveFloat = 1.0
    high_noise_db: float = -15.0
