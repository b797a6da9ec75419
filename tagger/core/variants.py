"""Mapping traditional and simplified Chinese characters to the variants that a model knows.

A variant table is a read-only array in which `table[c]` is the replacement for the code point c.
Code points beyond its end are unchanged, so an empty table is the identity.
"""

from pathlib import Path

import numpy as np

from tagger.core.characters import Chars, to_code_points

NO_VARIANTS = to_code_points("")

_FIRST_HAN, _LAST_HAN = 0x3400, 0x9FFF
_MIN_COUNT_RATIO = 4  # A character is replaced if its variant is this many times as frequent.


def build_variant_table(chars: Chars) -> Chars:
    """Build the table that maps characters that are absent or rare in a vocabulary to variants.

    Args:
        chars: The code points of the vocabulary, with repetitions.

    Returns:
        The variant table. Of several variants it has the most frequent, and it is idempotent.
    """
    if chars.max(initial=0) < _FIRST_HAN or not (chars[chars >= _FIRST_HAN] <= _LAST_HAN).any():
        return NO_VARIANTS
    lines = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()
    text = "".join(line for line in lines if not line.startswith("#"))
    pairs = np.frombuffer(text.encode("utf-32-le"), np.uint32).reshape(-1, 2)
    sources, targets = np.concatenate([pairs, pairs[:, ::-1]]).T
    counts = np.bincount(chars, minlength=int(pairs.max()) + 1)
    selected = np.flatnonzero(counts[targets] >= np.maximum(_MIN_COUNT_RATIO * counts[sources], 1))
    selected = selected[np.argsort(counts[targets[selected]], kind="stable")]
    mapping = dict(zip(sources[selected].tolist(), targets[selected].tolist(), strict=True))
    table = np.arange(max(mapping, default=-1) + 1, dtype=np.uint32)
    for source, target in mapping.items():
        while target in mapping:  # Counts increase along a chain, so it has no cycle.
            target = mapping[target]
        table[source] = target
    table.flags.writeable = False
    return table


def apply_variants(chars: Chars, table: Chars) -> Chars:
    """Return a copy of `chars`, mapped through the variant table `table`."""
    replaced = chars.copy()
    is_in_table = chars < len(table)
    replaced[is_in_table] = table[chars[is_in_table]]
    return replaced
