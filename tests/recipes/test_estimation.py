"""Estimating a bundled model's HMMs and rescorers from a treebank and model-labelled text."""

import numpy as np
import pytest

import tagger
from recipes.counting import TREEBANK_WEIGHT, compress_counts, count_corpora
from recipes.estimation import FOLD_COUNT, Recipe, estimate_model
from tagger.core.columns import TAG_COLUMNS

SETTINGS = tagger.Settings(joint_tags=True)


def write_conllu(path, corpus, has_features):
    with open(path, "w", encoding="utf-8") as file:
        for sentence in corpus:
            for index, (word, upos, xpos) in enumerate(sentence, 1):
                feats = "Number=Sing" if has_features and xpos in ("PRP", "NN") else "_"
                print(index, word, "_", upos, xpos, feats, *"____", sep="\t", file=file)
            print(file=file)


@pytest.fixture(scope="module")
def corpora(tmp_path_factory, long_range_corpus):
    treebank, directory = (
        tmp_path_factory.mktemp("gold") / "train.conllu",
        tmp_path_factory.mktemp("labeled"),
    )
    write_conllu(treebank, long_range_corpus(0, sentence_count=100), has_features=True)
    write_conllu(directory / "text.conllu", long_range_corpus(1), has_features=False)
    return count_corpora(str(treebank), directory, SETTINGS)


def test_estimate_model_pruned_counts_fits_rescorer(
    corpora, long_range_corpus, sample_tagger, tmp_path
):
    def prune_counts(columns, counts):
        return compress_counts(counts, SETTINGS.derive_stage_settings(int(columns != TAG_COLUMNS)))

    model = estimate_model(Recipe(SETTINGS, {}, prune_counts), corpora, sample_tagger.tokenizer)
    assert list(model.rescorers) == ["upos+xpos", "upos+feats"]
    model.write_file(tmp_path / "my.tagger")
    gold, accuracies = long_range_corpus(2, sentence_count=200), []
    for rescore in (False, True):
        loaded = tagger.load(tmp_path / "my.tagger", rescore=rescore)
        accuracies.append(tagger.evaluate(loaded, gold).to_dict()["accuracy"])
    assert accuracies[0] < 0.96 < 0.99 < accuracies[1]


def test_estimate_model_holds_out_each_weighted_word_once(corpora, sample_tagger):
    totals = {}

    def record_total(columns, counts):
        totals.setdefault(columns, []).append(counts.tagged.emissions.counts.sum())
        return counts

    estimate_model(Recipe(SETTINGS, {}, record_total), corpora, sample_tagger.tokenizer)
    gold_count, labeled_count = len(corpora.gold.word_ids), len(corpora.labeled.word_ids)
    expected = {
        TAG_COLUMNS: TREEBANK_WEIGHT * gold_count + labeled_count,
        ("upos", "feats"): gold_count,
    }
    for columns, word_count in expected.items():
        total, *held_out_totals = totals[columns]
        assert len(held_out_totals) == FOLD_COUNT
        assert total == np.subtract(total, held_out_totals).sum() == word_count
