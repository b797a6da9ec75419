import pytest

import tagger

SENTENCE = [("the", "DET", "DT"), ("dog", "NOUN", "NN"), ("runs", "VERB", "VBZ")]


def test_suspects_annotation_error_ranks_before_attested_use():
    corpus = [SENTENCE] * 60
    for index in (5, 25, 45):
        corpus[index] = [*SENTENCE[:2], ("runs", "NOUN", "NNS")]
    corpus[30] = [("the", "ADV", "RB"), *SENTENCE[1:]]
    suspects = tagger.cross_validate(corpus, 3).suspects
    assert suspects.sentence.tolist()[0] == 30
    assert sorted(suspects.sentence) == [5, 25, 30, 45]
    first = suspects.iloc[0][["word", "gold", "predicted", "times_gold", "times_predicted"]]
    assert first.tolist() == ["the", "ADV", "DET", 0, 59]


@pytest.mark.parametrize(("contradicted", "agreeing"), [(10, 50), (50, 10)])
def test_suspects_tag_contradicted_by_other_column_ranks_first(contradicted, agreeing):
    corpus = [SENTENCE] * 60
    corpus[contradicted] = [SENTENCE[0], ("dog", "VERB", "NN"), SENTENCE[2]]
    corpus[agreeing] = [SENTENCE[0], ("dog", "VERB", "VBZ"), SENTENCE[2]]
    assert tagger.cross_validate(corpus, 3).suspects.sentence.tolist() == [contradicted, agreeing]


def test_suspects_have_file_and_line(tmp_path):
    for name, tag in (("a", "NOUN"), ("b", "ADJ"), ("c", "NOUN")):
        (tmp_path / f"{name}.txt").write_text("a/DET dog/NOUN\n" * 9 + f"a/DET dog/{tag}\n")
    result = tagger.cross_validate(tmp_path, 3)
    assert result.suspects[["file", "line"]].values.tolist() == [[str(tmp_path / "b.txt"), 10]]
    assert "b.txt, line 10  ADJ   NOUN       a [dog]" in str(result)


def test_suspects_without_disagreement_is_empty():
    suspects = tagger.cross_validate([SENTENCE] * 4, 2).suspects
    assert suspects.empty
    assert "line" in suspects


def test_feats_suspect_has_original_values_and_difference(feats_cross_validation):
    expected = {
        "line": 33,
        "gold": feats_cross_validation.gold,
        "predicted": feats_cross_validation.predicted,
        "gold_only": "Number=Plur|Typo=Yes",
        "predicted_only": "Number=Sing",
        "times_gold": 0,
        "times_predicted": 29,
    }
    (record,) = feats_cross_validation.result.to_dict()["columns"]["feats"]["suspects"]
    assert {key: record[key] for key in expected} == expected
    assert feats_cross_validation.result.suspects.to_dict("records") == [record]


def test_feats_suspect_in_terminal_is_not_truncated(feats_cross_validation):
    location, *value_lines = feats_cross_validation.result.table().splitlines()[-4:]
    assert location.endswith("my.conllu, line 33: [w]")
    assert value_lines == [
        f"  Gold            {feats_cross_validation.gold}",
        "  Only in gold    Number=Plur|Typo=Yes",
        "  Only predicted  Number=Sing",
    ]
