import numpy as np

from tagger.core.batch import Batch, Tagged, Tags
from tagger.evaluation.corpus import Corpus


def test_from_batches_concatenates_tags_documents_and_files(parse_tagged):
    first = parse_tagged("a/X bb/Y\nc/X", documents=np.array([1]), source="one")
    second = parse_tagged("é/A/n\n40/Y/_", documents=np.array([0]), source="two")
    corpus = Corpus.from_batches([first, second])
    assert corpus.batch.by_sentence(corpus.batch.words()) == [["a", "bb"], ["c"], ["é"], ["40"]]
    assert corpus.tags["upos"].strings() == ["X", "Y", "X", "A", "Y"]
    assert corpus.tags["xpos"].strings() == ["_", "_", "_", "n", "_"]
    assert corpus.documents.tolist() == [1, 2]
    assert corpus.files == [(0, "one"), (3, "two")]
    sliced = corpus.slice_sentences(1, 3)
    assert sliced.batch.by_sentence(sliced.tags["upos"].strings()) == [["X"], ["A"]]


def test_from_batches_drops_empty_sentences_and_keeps_unusual_words():
    chunks = [[[], ["40 000", ""], []], [[""]]]
    stream = (
        Tagged(batch, {"upos": Tags.from_strings(["X"] * batch.word_count)})
        for batch in map(Batch.from_sentences, chunks)
    )
    batch = Corpus.from_batches(stream).batch
    assert batch.by_sentence(batch.words()) == [["40 000", ""], [""]]
