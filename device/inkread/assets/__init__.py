"""Paths of the bundled data files."""

from pathlib import Path

SAMPLE_PATH = Path(__file__).parent / "sample.jpg"  # read by demo, doctor and bench
SAMPLE_TEXT = "12.5 -7\n3046 98"
PROBE_PATH = Path(__file__).parent / "probe.npz"  # labeled synthetic glyphs
