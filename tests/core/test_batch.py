from hypothesis import given
from hypothesis import strategies as st

from tagger.core.batch import Batch, Tags


@given(st.lists(st.lists(st.text("a\0 é😀\ud800\ufeff", max_size=4), max_size=4), max_size=4))
def test_batch_any_sentences_round_trip(sentences):
    batch = Batch.from_sentences(sentences)
    assert batch.by_sentence(batch.words()) == sentences
    assert (batch.sentence_count, batch.word_count) == (len(sentences), sum(map(len, sentences)))


def test_tags_from_strings_sorts_names_and_allows_none():
    tags = Tags.from_strings(["b", None, "a", "b"])
    assert (tags.names, tags.strings()) == (("a", "b"), ["b", "_", "a", "b"])
