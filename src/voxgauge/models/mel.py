"""Mel filters as librosa makes them, which Whisper and Resemblyzer were trained on."""

import numpy as np

from voxgauge.audio.types import MODEL_RATE, Samples


def mel_filters(bands: int, fft_size: int) -> Samples:
    """Return the filters as [bands, FFT bins].

    They are triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz (15 mel).
    """
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(MODEL_RATE / 2 / 1000) / log_step, bands + 2)
    hertz = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * log_step))[:, None]
    low, centre, high = hertz[:-2], hertz[1:-1], hertz[2:]
    frequencies = np.linspace(0, MODEL_RATE / 2, fft_size // 2 + 1)
    rising, falling = (frequencies - low) / (centre - low), (high - frequencies) / (high - centre)
    return np.asarray(np.maximum(0, np.minimum(rising, falling)) * 2 / (high - low), np.float32)
