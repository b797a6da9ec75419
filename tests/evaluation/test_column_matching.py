import pytest

from tagger.core.errors import InputError

TWO_COLUMN_TEXT = "dogs/NOUN/NNS bark/VERB/VBP"


def test_match_columns_scores_all_or_requested_columns(score_texts):
    system = "dogs/NOUN/NNS bark/VERB/VB"
    report = score_texts(TWO_COLUMN_TEXT, system)
    assert (report.accuracy, report["xpos"].accuracy) == (1, 0.5)
    assert list(score_texts(TWO_COLUMN_TEXT, system, tags="xpos").columns) == ["xpos"]


def test_match_columns_single_column_matches_by_tag_set(score_texts):
    assert score_texts("dogs/NNS bark/VBP", TWO_COLUMN_TEXT).accuracy == 1
    assert list(score_texts(TWO_COLUMN_TEXT, "dogs/NNS bark/VBP").columns) == ["xpos"]


@pytest.mark.parametrize(
    ("gold", "system", "tags", "message"),
    [
        (
            "a/n b/v",
            TWO_COLUMN_TEXT.replace("dogs", "a").replace("bark", "b"),
            None,
            "gold has n v and system",
        ),
        ("a/nn b/vb", "a/NN b/VB", None, "differ in letter case"),
        (TWO_COLUMN_TEXT, "dogs/n bark/v", None, "tag sets differ"),
        (TWO_COLUMN_TEXT, "dogs/NOUN bark/VERB", "xpos", "system has no XPOS"),
        ("a/NOUN/_", "a/NOUN/NN", "xpos", "gold has no XPOS tags. Try --tags upos"),
        ("a/NOUN", "a/_", None, "system has no tags"),
    ],
)
def test_match_columns_incompatible_columns_raises(score_texts, gold, system, tags, message):
    with pytest.raises(InputError, match=message):
        score_texts(gold, system, tags=tags)


def test_match_columns_one_mismatched_column_scores_other(score_texts):
    report = score_texts(TWO_COLUMN_TEXT, "dogs/NOUN/n bark/VERB/v")
    assert list(report.columns) == ["upos"]
    assert report.notes[0].startswith("XPOS is not scored, because the tag sets differ")


@pytest.mark.parametrize(
    ("gold", "system", "expected"),
    [("a/n b/v c/d d/p", "a/n b/n c/n d/n", 0.25), ("a/NOUN b/VERB", "a/ADJ b/ADV", 0)],
)
def test_match_columns_inaccurate_system_is_scored(score_texts, gold, system, expected):
    assert score_texts(gold, system).accuracy == expected


def test_match_columns_missing_tag_adds_note(score_texts):
    report = score_texts("a/n b/n c/v d/. " * 20, "a/n b/n c/v d/v " * 20)
    assert report.accuracy == 0.75
    expected = "25.00% of the words have a gold UPOS tag that system never predicts (.)"
    assert expected in report.notes[0]


def test_match_columns_overlapping_tag_sets_raises_on_large_corpus(score_texts):
    gold, system = "the/AT dog/NN of/IN old/JJ ", "the/DT dog/NN of/IN old/JJ "
    assert score_texts(gold * 2, system * 2).accuracy == 0.75
    with pytest.raises(InputError, match="the gold has AT and system has DT"):
        score_texts(gold * 50, system * 50)
