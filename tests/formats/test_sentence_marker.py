import pytest

from tagger.formats.tables.layout import SentenceMarker


@pytest.mark.parametrize(
    ("kind", "keys", "expected"),
    [
        ("id", ["", "a", "", "a", "b", "a"], [1, 4, 5]),
        ("word_number", ["1", "2", "", "1", "0", "1"], [3, 4]),
        ("punctuation", ["Go", "!", "Go", "."], [2]),
        ("id", [], []),
        ("word_number", [], []),
        ("punctuation", [], []),
    ],
)
def test_find_sentence_starts_each_kind_returns_first_rows(kind, keys, expected):
    assert SentenceMarker(kind, (0,)).find_sentence_starts(keys).tolist() == expected


@pytest.mark.parametrize(
    ("lengths", "expected"), [([3000], 0), ([5, 3000], 5), ([3000, 3000], 3000), ([3000, 1], 3000)]
)
def test_find_last_start_sentence_longer_than_window_returns_its_first_row(lengths, expected):
    rows = [[str(index)] for index, length in enumerate(lengths) for _ in range(length)]
    assert SentenceMarker("id", (0,)).find_last_start(rows, tuple) == expected
