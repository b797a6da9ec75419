import gzip

import pytest

from tagger.core.columns import UD_TAGS
from tagger.core.tagsets import get_tag_descriptions, is_same_tag_set


def test_get_tag_descriptions_ud_tags_are_all_described():
    assert set(get_tag_descriptions(UD_TAGS)) == UD_TAGS


def test_get_tag_descriptions_ambiguous_tag_uses_best_tag_set():
    assert get_tag_descriptions(["UH", "VBZ", "NN"])["UH"] == "interjection"
    assert get_tag_descriptions(["UH", "VV", "NN"])["UH"] == "sentence-final particle"


@pytest.mark.parametrize("tags", [[], ["n", "v", "ns"], ["AT", "NN", "BEZ", "IN", "NP"]])
def test_get_tag_descriptions_unknown_tag_set_is_empty(tags):
    assert get_tag_descriptions(tags) == {}


@pytest.mark.parametrize(
    ("name", "expected_undescribed"), [("en_ewt", set()), ("zh_gsdsimp", {"VERB"})]
)
def test_get_tag_descriptions_covers_treebank_tags(treebanks, name, expected_undescribed):
    with gzip.open(treebanks / name / "train.conllu.gz", "rt", encoding="utf-8") as file:
        tags = {line.split("\t")[4] for line in file if line[0].isdigit()} - {"_"}
    assert tags - set(get_tag_descriptions(tags)) == expected_undescribed


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"NOUN": 1}, {"VERB": 1}, True),
        ({"n": 1}, {"n": 500, "v": 400, "d": 300}, True),
        ({"n": 5, "v": 4, "new": 3}, {"n": 500, "v": 400, "d": 300}, True),
        ({"n": 5, "v": 4}, {"NOUN": 500, "VERB": 400}, False),
        ({"nn": 5, "vb": 4}, {"NN": 5, "VB": 4}, False),
        ({"AT": 50, "NN": 100, "IN": 60}, {"DT": 50, "NN": 100, "IN": 60}, False),
        ({"n": 0}, {"v": 0}, True),
    ],
)
def test_is_same_tag_set_false_only_if_both_have_exclusive_tags(first, second, expected):
    assert is_same_tag_set(first, second) is expected
    assert is_same_tag_set(second, first) is expected
