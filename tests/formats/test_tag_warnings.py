import pytest

from tagger.formats.tag_warnings import find_tag_warnings


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"NN": 40, "VB": 9, "nn": 1}, "'nn' occurs once, and 'NN' 40 times"),
        ({"NN": 40, "VB": 9, "NN.": 2}, "'NN.' occurs 2 times, and 'NN' 40 times"),
        ({"NOUN": 400, "VERB": 90, "NUON": 1}, "'NUON' occurs once"),
        ({"O": 90, "B-PER": 5}, "--tag-column"),
        ({"NN": 7}, "Every word"),
        ({f"lemma{n}": 2 for n in range(200)}, "200 tags for 400 words"),
    ],
)
def test_find_tag_warnings_suspicious_counts_gives_one_warning(counts, expected):
    (actual,) = find_tag_warnings(counts)
    assert expected in actual


@pytest.mark.parametrize("counts", [{}, {"NOUN": 90, "X": 1}, {"n": 90, "Ng": 9, "ng": 8, ".": 3}])
def test_find_tag_warnings_normal_counts_gives_none(counts):
    assert find_tag_warnings(counts) == []
