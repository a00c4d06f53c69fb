"""Seeded corruption of files, for fuzz tests."""

import random


def generate_corruptions(content, count, seed=0):
    """Yield `count` variants of `content`: every third is truncated, the rest have bytes flipped.

    Half of the flips fall in the first or last 512 bytes, where formats keep their structure.
    """
    rng = random.Random(seed)
    for index in range(count):
        if index % 3 == 0:
            yield content[: rng.randrange(len(content))]
            continue
        corrupted = bytearray(content)
        for _ in range(rng.choice([1, 2, 8])):
            limit = min(512, len(content))
            position = rng.choice([rng.randrange(len(content)), rng.randrange(-limit, limit)])
            corrupted[position] ^= rng.randrange(1, 256)
        yield bytes(corrupted)
