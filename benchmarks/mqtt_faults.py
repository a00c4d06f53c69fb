"""1,000 readings through 50 seeded faults of a real Mosquitto and of the publishing process.

usage: python benchmarks/mqtt_faults.py [SEED]
"""

import random
import sys
import tempfile
from collections import Counter
from importlib import import_module
from pathlib import Path

READING_COUNT, FAULT_COUNT = 1000, 50


def main(seed: int) -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    scenario = import_module("helpers.mqtt_faults")
    faults = random.Random(seed).choices(scenario.FAULTS, k=FAULT_COUNT)
    with tempfile.TemporaryDirectory() as directory:
        received = scenario.run_fault_sequence(Path(directory), faults, READING_COUNT, seed)
    first_arrivals = list(dict.fromkeys(received))
    lost_count = READING_COUNT - len(first_arrivals)
    is_ordered = first_arrivals == sorted(first_arrivals)
    print(f"faults: {dict(Counter(faults))}")
    print(
        f"{READING_COUNT} readings: {lost_count} lost, {len(received) - len(first_arrivals)} "
        f"repeated, order {'kept' if is_ordered else 'BROKEN'}"
    )
    return 0 if is_ordered and not lost_count else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
