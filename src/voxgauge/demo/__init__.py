"""The demo's data: twelve texts, spoken by a good system and by one with audible faults."""

from pathlib import Path

FOLDER = Path(__file__).parent
MANIFEST = FOLDER / "items.csv"
SYSTEMS = ("good", "faulty")
