import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recipes.character_tables import build_tables
from tagger.core import characters
from tagger.core.characters import (
    NORMALIZED_FORMS,
    PROPERTIES,
    get_kind,
    get_kinds,
    may_change_in_nfc,
    normalize_text,
    to_code_points,
    to_lowercase,
    to_text,
)


@given(st.text(st.characters(exclude_categories=())))
def test_code_points_any_text_round_trips_and_lowercase_keeps_length(text):
    assert to_text(to_code_points(text)) == text
    assert len(to_lowercase(text)) == len(text)


def test_normalize_and_lowercase_special_characters_are_mapped():
    assert normalize_text("“Cafe\u0301’s”\u00a0７．５％") == '"Café\'s" 7.5%'
    assert to_lowercase("İΟΔΟΣ") == to_lowercase("iοδος")


def test_get_kind_sample_characters_are_classified():
    names = ["SPACE", "UPPER", "LOWER", "LETTER", "UNSPACED", "DIGIT", "MARK", "PUNCTUATION"]
    actual = [get_kind(PROPERTIES, char) for char in to_code_points("\ufeffÉß한中٣\u0301。")]
    assert actual == [getattr(characters, name) for name in names]


def test_get_kinds_array_matches_get_kind():
    chars = to_code_points("aÉ中 7。")
    assert get_kinds(chars).tolist() == [get_kind(PROPERTIES, char) for char in chars]


def test_tables_every_code_point_matches_unicodedata():
    """After a Unicode upgrade, run `python -m recipes.character_tables`."""
    np.testing.assert_array_equal([PROPERTIES, NORMALIZED_FORMS], build_tables())


@pytest.mark.parametrize("table", [PROPERTIES, NORMALIZED_FORMS])
def test_tables_assignment_raises(table):
    assert (type(table), table.dtype, table.flags.c_contiguous) == (np.ndarray, np.uint32, True)
    with pytest.raises(ValueError, match="read-only"):
        table[0] = 0


def test_may_change_in_nfc_covers_every_affected_code_point():
    affected = {*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)}  # Hangul vowels and finals.
    for code_point in range(0x30000):
        char = chr(code_point)
        parts = unicodedata.decomposition(char).split()
        if len(parts) == 2 and not parts[0].startswith("<"):
            affected.add(int(parts[1], 16))
        if unicodedata.combining(char) or not unicodedata.is_normalized("NFC", char):
            affected.add(code_point)
    assert [char for char in affected if not may_change_in_nfc(PROPERTIES, char)] == []
