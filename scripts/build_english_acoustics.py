"""Rebuild pronunciation/english/data/acoustics.npz from the English model of PocketSphinx.

    pip install pocketsphinx==5.1.1
    python scripts/build_english_acoustics.py

The numbers are the model's own. `AcousticModel` describes the arrays.
"""

from pathlib import Path

import numpy as np
from pocketsphinx import get_model_path

MODEL = Path(get_model_path()) / "en-us/en-us"
DATA = Path(__file__).parents[1] / "src/voxgauge/pronunciation/english/data"
STREAMS, GAUSSIANS, CEPSTRA, STATES, POSITIONS = 3, 128, 13, 3, 4


def float_array(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """Read an array of SphinxTrain, which stands at the end of its file, before a checksum."""
    size = 4 * int(np.prod(shape))
    return np.frombuffer((MODEL / name).read_bytes()[-size - 4 : -4], "<f4").reshape(shape)


def model_definition() -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the phones, each triphone's row in the table of senones, and that table."""
    raw = (MODEL / "mdef").read_bytes()
    place = 12 + int(np.frombuffer(raw, "<i4", 1, 8)[0])
    counts = np.frombuffer(raw, "<i4", 10, place).tolist()
    n_phones, n_triphones, n_rows, n_nodes = counts[0], counts[1], counts[6], counts[8]
    place += 40
    names = raw[place:].split(b"\0", n_phones)[:n_phones]
    place += sum(len(name) + 1 for name in names)
    place += -place % 4 + 8 * n_nodes
    record = np.dtype([("row", "<i4"), ("transitions", "<i4"), ("context", "u1", 4)])
    records = np.frombuffer(raw, record, n_triphones, place)
    senones = np.frombuffer(raw, "<i2", n_rows * STATES, place + records.nbytes + 4)

    rows = np.full((POSITIONS, n_phones, n_phones, n_phones), -1)
    rows[tuple(records["context"][n_phones:].T)] = records["row"][n_phones:]
    # A triphone that is missing is taken from another place in the word, or else has no context.
    for other_position in rows.copy():
        rows = np.where(rows < 0, other_position, rows)
    rows = np.where(rows < 0, records["row"][:n_phones, None, None], rows)
    return [name.decode() for name in names], rows, senones.reshape(-1, STATES)


def main() -> None:
    phones, rows, senones = model_definition()
    shape = len(phones), STREAMS, GAUSSIANS, CEPSTRA
    n_senones = int(senones.max()) + 1
    weights = (MODEL / "sendump").read_bytes()[-STREAMS * GAUSSIANS * n_senones :]
    deviations = np.sqrt(np.maximum(float_array("variances", shape), 1e-4))
    np.savez_compressed(
        DATA / "acoustics.npz",
        phones=np.array(phones),
        triphones=rows.astype(np.uint16),
        senones=senones,
        means=float_array("means", shape).astype(np.float16),
        deviations=deviations.astype(np.float16),
        weights=np.frombuffer(weights, np.uint8).reshape(STREAMS, GAUSSIANS, -1).transpose(0, 2, 1),
    )
    (DATA / "acoustics.LICENSE").write_bytes((MODEL / "README").read_bytes())


if __name__ == "__main__":
    main()
