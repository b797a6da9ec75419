import numpy as np
import pytest

import tagger
from tagger.core.hashing import MISSING
from tagger.core.parallel import get_thread_count
from tagger.pos.lemmatization import cache
from tagger.pos.lemmatization.cache import LemmaCache


def test_look_up_ids_empty_cache_returns_missing():
    assert LemmaCache().look_up_ids(np.array([0, 1, 1 << 61])).tolist() == [MISSING] * 3


def test_build_tags_keys_with_same_lemma_share_one_name():
    lemma_cache, keys = LemmaCache(), np.array([1, 2, 3]) << 58
    lemma_cache.add_lemmas(keys[:2], ["be", "go"])
    lemma_cache.add_lemmas(keys[2:], ["be"])
    lemmas = lemma_cache.build_tags(lemma_cache.look_up_ids(keys[[1, 0, 2]]))
    assert (lemmas.names, lemmas.ids.tolist()) == (("go", "be"), [0, 1, 1])


def test_add_lemmas_keys_in_same_slot_keeps_last():
    lemma_cache, keys = LemmaCache(), np.array([1, 2])
    ids = lemma_cache.add_lemmas(keys, ["be", "go"])
    assert lemma_cache.build_tags(ids).strings() == ["be", "go"]
    assert lemma_cache.look_up_ids(keys).tolist() == [MISSING, ids[1]]


@pytest.mark.parametrize("max_bytes", [2, 1_000_000])
def test_tag_text_second_call_returns_same_lemmas(max_bytes, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_BYTES", max_bytes)
    model = tagger.load("en")
    for _ in range(2):
        (tokens,) = model.tag_text("The geese saw two saws.")
        assert [token.lemma for token in tokens] == ["the", "goose", "see", "two", "saw", "."]


def test_is_full_few_long_lemmas_returns_true(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_BYTES", 1000 * get_thread_count())
    lemma_cache = LemmaCache()
    lemma_cache.add_lemmas(np.array([1, 2]), ["a" * 600] * 2)
    assert not lemma_cache.is_full
    lemma_cache.add_lemmas(np.array([3]), ["b" * 600])
    assert lemma_cache.is_full
