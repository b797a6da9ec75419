import math
from dataclasses import asdict

import numpy as np
import pytest

import tagger
from tagger import Settings, UsageError


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("order", 3),
        ("smoothing", "laplace"),
        ("add_k", -1),
        ("joint_tags", "yes"),
        ("add_k", math.nan),
        ("add_k", 1e-320),
        ("beam", math.inf),
        ("beam", "6"),
        ("temperature", None),
        ("max_candidates", 2.5),
        ("word_state_count", 0),
        ("candidate_ratio", 2),  # It would leave a word with no candidates.
    ],
)
def test_settings_invalid_value_raises(name, value):
    with pytest.raises(UsageError, match=f"{name} must be .*, not {value!r}"):
        Settings(**{name: value})


def test_settings_numeric_type_does_not_change_bytes(random_corpus, serialize_model):
    expected = tagger.train(random_corpus(0), order=1, beam=4.0)
    actual = tagger.train(random_corpus(0), order=np.int64(1), beam=4)
    assert serialize_model(actual) == serialize_model(expected)


@pytest.mark.parametrize("value", [1e-12, 1, 10**12])
@pytest.mark.parametrize("name", sorted(asdict(Settings()).keys() - {"smoothing"}))
@pytest.mark.filterwarnings("error")
def test_train_extreme_setting_raises_or_works(random_corpus, name, value):
    try:
        model = tagger.train(random_corpus(0, 10), **{name: value})
    except UsageError:
        return
    for probabilities in model.probabilities(["worda", "wordb", "unseen"]):
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-6)


@pytest.fixture(scope="module")
def large_tag_set_corpus():
    """600 XPOS tags. Each VERB tag is rare, so a VERB often needs the constraints' fallback."""
    corpus = []
    for index in range(600):
        upos = "VERB" if index < 20 else "NOUN"
        corpus.append([("ambiguous", upos, f"T{index}")])
    return corpus + [[("ambiguous", "VERB", None)]] * 900


@pytest.mark.parametrize("column", ["upos", "xpos"])
@pytest.mark.parametrize("limit", [1, 3, 12])
def test_max_candidates_large_tag_set_is_respected(large_tag_set_corpus, tmp_path, limit, column):
    tagger.train(large_tag_set_corpus, max_candidates=limit).save(tmp_path / "model")
    loaded = tagger.load(tmp_path / "model")
    for model in (loaded, tagger.train(base=loaded)):
        for probabilities in model.probabilities(["ambiguous", "unseen"], column):
            assert 1 <= len(probabilities) <= limit


def test_max_candidates_default_scales_with_tag_count():
    corpus = [[("ambiguous", f"T{index}")] for index in range(600)]
    assert len(tagger.train(corpus).probabilities(["ambiguous"])[0]) == 600 // 40
