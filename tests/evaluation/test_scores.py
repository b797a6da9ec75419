from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tagger.core.batch import Tags
from tagger.evaluation.report import compare_reports

GOLD = "the/DET run/NOUN ends/VERB\nwe/PRON run/VERB\nruns/NOUN run/VERB fast/ADV"
SYSTEM = "the/DET run/NOUN ends/VERB\nwe/PRON run/NOUN\nruns/NOUN run/NOUN fast/ADJ"
TAG_STRATEGY = st.sampled_from(["NOUN", "VERB", "ADJ", "ADV", "X"])


def test_scores_with_coverage_splits_accuracy_by_vocabulary(score_texts):
    coverage = SimpleNamespace(
        known=np.array([1, 1, 0, 1, 1, 0, 1, 0], bool),
        ambiguous=np.array([0, 1, 0, 0, 1, 0, 1, 0], bool),
        baseline=Tags.from_strings(["DET", "VERB", "NOUN", "PRON", "VERB", "NOUN", "VERB", "VERB"]),
    )
    scores = score_texts(GOLD, SYSTEM, coverage={"upos": coverage})["upos"]
    assert scores.accuracy == 5 / 8
    assert (scores.known, scores.unknown, scores.ambiguous) == ((3, 5), (2, 3), (1, 3))
    assert (scores.sentences, scores.baseline) == ((1, 3), (5, 8))
    assert scores.errors.known.tolist() == [True, True, False]


def test_scores_without_model_has_no_model_metrics(score_texts):
    scores = score_texts(GOLD, SYSTEM)["upos"]
    assert scores.known is scores.unknown is scores.baseline is scores.calibration is None


@given(st.lists(st.tuples(TAG_STRATEGY, TAG_STRATEGY), min_size=1, max_size=40))
@pytest.mark.filterwarnings("ignore:A single label")
def test_per_tag_random_tags_matches_scikit_learn(score_texts, pairs):
    gold, predicted = zip(*pairs, strict=True)
    report = score_texts(*(" ".join(f"w/{tag}" for tag in side) for side in (gold, predicted)))
    expected = metrics.precision_recall_fscore_support(
        gold, predicted, average=None, zero_division=np.nan
    )
    actual = report.per_tag[["precision", "recall", "f1", "support"]]
    assert actual.index.tolist() == sorted({*gold, *predicted})
    np.testing.assert_allclose(actual.to_numpy().T, expected, rtol=1e-12)
    np.testing.assert_array_equal(report.confusion, metrics.confusion_matrix(gold, predicted))
    assert report.accuracy == pytest.approx(metrics.accuracy_score(gold, predicted), abs=1e-12)


def test_errors_sorted_by_frequency_with_sentence_context(score_texts):
    assert score_texts(GOLD, SYSTEM).errors.values.tolist() == [
        ["we", "run", "", "VERB", "NOUN", 1, 1],
        ["runs", "run", "fast", "VERB", "NOUN", 2, 1],
        ["runs run", "fast", "", "ADV", "ADJ", 2, 2],
    ]


def test_errors_perfect_prediction_is_empty_with_columns(score_texts):
    errors = score_texts(GOLD, GOLD).errors
    assert errors.empty
    assert {"word", "gold", "predicted"} <= set(errors)


def test_scores_missing_gold_tag_is_not_scored(score_texts):
    report = score_texts("a/_ b/NOUN\nc/_", "a/VERB b/NOUN\nc/ADJ")
    assert report["upos"].words == report["upos"].sentences == (1, 1)
    assert report.per_tag.index.tolist() == report.confusion.columns.tolist() == ["NOUN"]
    assert report.notes == ["Words with no gold UPOS tag are not scored: 2."]


def test_scores_missing_predicted_tag_is_error(score_texts):
    report = score_texts("a/NOUN b/NOUN c/_", "a/_ b/NOUN c/_")
    assert report.accuracy == 0.5
    assert report.confusion.loc["NOUN"].to_dict() == {"NOUN": 1, "(no tag)": 1}


def test_feats_accuracy_is_per_value_and_per_tag_is_per_feature(score_texts):
    gold = "a/X/x/Case=Nom|Number=Sing b/X/x/Case=Nom|Number=Plur c/X/x/Typo=Yes d/X/x/_"
    scores = score_texts(gold, gold.replace("Nom", "Acc").replace("Typo=Yes", "_"))["feats"]
    assert scores.words == (2, 4)
    assert scores.per_tag.recall.dropna().to_dict() == {
        "Case=Nom": 0,
        "Number=Plur": 1,
        "Number=Sing": 1,
    }
    (confusion,) = scores.group_errors(scores.is_error)
    assert (confusion.gold, confusion.predicted) == ("Case=Nom", "Case=Acc")


def test_feats_non_ud_features_are_all_compared(score_texts):
    assert score_texts("a/X/x/past|pl b/X/x/sg", "a/X/x/pl|past b/X/x/pl")["feats"].words == (1, 2)


def test_repr_shows_metrics(score_texts):
    report = score_texts(GOLD, SYSTEM)
    assert "All words 62.50 8" in " ".join(repr(report["upos"]).split())
    comparison = compare_reports(score_texts(GOLD, GOLD), report).comparisons["upos"]
    assert "+37.50 points" in repr(comparison)


def test_notes_perfect_column_warns_of_copy(score_texts):
    gold = "dogs/NOUN/NNS/_/dog " * 2000
    (note,) = score_texts(gold, gold, tags="lemma").notes
    assert "copied from the gold" in note


def test_scores_blank_gold_lemma_is_correct_with_note(score_texts):
    report = score_texts("a/X/x/_/_ b/X/x/_/b", "a/X/x/_/a b/X/x/_/c", tags="lemma")
    assert report.accuracy == 0.5
    assert report.notes == ["Words with no gold LEMMA count as correct, as in udeval: 1."]


@pytest.mark.parametrize("raw", [False, True])
def test_feats_errors_keep_unscored_features(score_texts, raw):
    gold = "a/X/X/Typo=Yes|Case=Nom b/X/X/_ c/X/X/Case=Nom"
    system = "a/X/X/Case=Acc|Style=Coll b/X/X/Case=Acc c/X/X/_"
    errors = score_texts(gold, system, raw=raw, tags="feats").errors.sort_values("word")
    assert errors[["gold", "predicted"]].values.tolist() == [
        ["Typo=Yes|Case=Nom", "Case=Acc|Style=Coll"],
        ["_", "Case=Acc"],
        ["Case=Nom", "_"],
    ]
