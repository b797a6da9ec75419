"""A model's card is deeply read-only, and otherwise behaves as JSON data."""

import copy
import json
import operator
import pickle

import numpy as np
import pytest

import tagger

EDITS = {
    "set key": lambda card: operator.setitem(card, "title", "mine"),
    "delete key": lambda card: operator.delitem(card, "corpora"),
    "update": lambda card: card.update(title="mine"),
    "append": lambda card: card["corpora"].append({}),
    "add in place": lambda card: operator.iadd(card["corpora"], [{}]),
    "set item": lambda card: operator.setitem(card["corpora"][0]["sources"], 0, "mine"),
    "set nested key": lambda card: operator.setitem(card["corpora"][0]["tags"]["upos"], "X", 1),
}


@pytest.mark.parametrize("edit", EDITS)
def test_card_edit_raises(sample_tagger, tmp_path, edit):
    sample_tagger.save(tmp_path / "model.tagger")
    for model in (sample_tagger, tagger.load(tmp_path / "model.tagger")):
        with pytest.raises((TypeError, AttributeError), match=r"frozendict|read-only"):
            EDITS[edit](model.card)


def test_card_equals_its_copies(en):
    assert json.loads(json.dumps(en.card, indent=1)) == en.card
    assert pickle.loads(pickle.dumps(en.card)) == en.card
    assert copy.deepcopy(en.card) == en.card


def test_with_card_saves_a_copy_of_entries(sample_tagger, tmp_path):
    entries = {"scores": ["UPOS 90"], "accuracy": np.float64(0.9)}
    model = sample_tagger.with_card(entries)
    entries["scores"].append("UPOS 100")
    model.save(tmp_path / "model.tagger")
    expected = sample_tagger.card | {"scores": ["UPOS 90"], "accuracy": 0.9}
    assert tagger.load(tmp_path / "model.tagger").card == model.card == expected


@pytest.mark.parametrize(
    ("entries", "error", "message"),
    [
        ({"tags": {"NOUN"}}, TypeError, "set is not JSON serializable"),
        ({"tags": {("NOUN",): 1}}, TypeError, "keys must be str"),
        ({"title": 3}, tagger.UsageError, r"invalid card entries: .*\$\.title"),
        ({"scores": "UPOS 90"}, tagger.UsageError, r"invalid card entries: .*\$\.scores"),
    ],
)
def test_with_card_invalid_entries_raises(sample_tagger, entries, error, message):
    with pytest.raises(error, match=message):
        sample_tagger.with_card(entries)


def test_with_card_circular_entries_raises(sample_tagger):
    entries = {}
    entries["self"] = entries
    with pytest.raises(tagger.UsageError, match="invalid card entries"):
        sample_tagger.with_card(entries)


def test_with_card_tuples_and_number_keys_match_json(sample_tagger):
    entries = {"folds": {1: (0.5, None), None: True}}
    assert (
        sample_tagger.with_card(entries).card["folds"] == json.loads(json.dumps(entries))["folds"]
    )
