from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.core.errors import InputError, UsageError
from tagger.evaluation.corpus import Corpus
from tagger.evaluation.cross_validation import build_folds


def build_text(sentence_count):
    return "\n".join(["a/X b/X"] * sentence_count)


def test_build_folds_single_document_splits_sentences_evenly(parse_tagged):
    folds = build_folds(
        Corpus.from_batches([parse_tagged(build_text(9), documents=np.array([0]))]), 3
    )
    assert folds == ([(0, 3), (3, 6), (6, 9)], "sentence")


@given(st.lists(st.integers(1, 20), min_size=4, max_size=12), st.integers(2, 4))
def test_build_folds_marked_documents_are_not_split(parse_tagged, sizes, fold_count):
    offsets = [0, *accumulate(sizes)]
    corpus = Corpus.from_batches(
        [parse_tagged(build_text(offsets[-1]), documents=np.array(offsets[:-1]))]
    )
    spans, unit = build_folds(corpus, fold_count)
    assert (len(spans), unit, spans[0][0], spans[-1][1]) == (fold_count, "document", 0, offsets[-1])
    assert all(start < stop and start in offsets for start, stop in spans)
    assert all(left[1] == right[0] for left, right in pairwise(spans))


def test_build_folds_enough_files_splits_between_files(parse_tagged):
    corpus = Corpus.from_batches(
        [
            parse_tagged(build_text(sentence_count), source=str(sentence_count))
            for sentence_count in (1, 2, 9)
        ]
    )
    assert build_folds(corpus, 2) == ([(0, 3), (3, 12)], "file")
    assert build_folds(corpus, 4)[1] == "sentence"


def test_build_folds_too_few_documents_raises(parse_tagged):
    corpus = Corpus.from_batches([parse_tagged(build_text(9), documents=np.array([0, 4]))])
    with pytest.raises(InputError, match=r"2 documents, too few for 3 folds\. Try --folds 2"):
        build_folds(corpus, 3)


def test_build_folds_one_fold_raises(parse_tagged):
    with pytest.raises(UsageError, match="at least 2 folds"):
        build_folds(Corpus.from_batches([parse_tagged(build_text(9))]), 1)
