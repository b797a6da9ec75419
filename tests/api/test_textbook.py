import numpy as np
import pytest

import tagger
from tagger.core.batch import Batch
from tagger.hmm import HMM


def test_parameters_worked_example_matches_counts():
    corpus = [[("fish", "N"), ("swim", "V")], [("fish", "V"), ("fish", "N")], [("fish", "N")]]
    initial, transition, emission, hmm = tagger.train(
        corpus, preset="textbook", add_k=1
    ).parameters()
    assert initial.to_dict() == pytest.approx({"N": 3 / 5, "V": 2 / 5}, abs=1e-6)
    assert transition.loc["N"].to_dict() == pytest.approx({"N": 1 / 3, "V": 2 / 3}, abs=1e-6)
    assert emission.loc["N"].tolist() == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=1e-6)
    assert emission.loc["V", "swim"] == pytest.approx(2 / 5, abs=1e-6)
    np.testing.assert_allclose(hmm.emission, emission, atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_textbook_decoder_matches_dense_hmm(random_corpus, seed):
    model = tagger.train(random_corpus(seed, tags="ABCDE"), preset="textbook")
    sentences = [
        [word for word, _ in sentence]
        for sentence in random_corpus(seed + 9, 15, vocabulary_size=40)
    ]
    decoder, parameters = model.model.stages[0].decoder, model.parameters()
    lattice = decoder.build_lattice(Batch.from_sentences(sentences))
    posteriors, _ = decoder.forward_backward(lattice, 1.0, count_threshold=np.inf)
    initial, transition, emission, hmm = parameters
    for words, likelihood in zip(sentences, posteriors.log_likelihoods, strict=True):
        symbols = parameters.symbols(words)
        assert likelihood == pytest.approx(hmm.log_likelihood(symbols), abs=1e-4)
        probabilities = [
            [row[tag] for tag in model.tag_set()] for row in model.probabilities(words)
        ]
        np.testing.assert_allclose(probabilities, hmm.posteriors(symbols), atol=1e-5)
        # Paths may tie, so their scores are compared.
        path = initial.index.get_indexer(model.predict([words])[0])
        steps = [initial.iloc[path[0]], *transition.to_numpy()[path[:-1], path[1:]]]
        score = np.log([*steps, *emission.to_numpy()[path, symbols]]).sum()
        assert score == pytest.approx(hmm.viterbi(symbols).log_prob, abs=1e-4)


def test_parameters_default_model_raises(sample_tagger):
    with pytest.raises(tagger.UsageError, match="preset='textbook'"):
        sample_tagger.parameters()


def test_parameters_add_k_zero_gives_relative_frequencies():
    corpus = [[("fish", "N"), ("swim", "V")], [("fish", "V"), ("fish", "N")], [("fish", "N")]]
    model = tagger.train([*corpus, [("fish", "N"), ("!", "P")]], preset="textbook", add_k=0)
    initial, transition, emission, _ = model.parameters()
    assert initial.to_dict() == {"N": 3 / 4, "P": 0, "V": 1 / 4}
    assert transition.loc["N"].to_dict() == {"N": 0, "P": 1 / 2, "V": 1 / 2}
    assert transition.loc["P"].tolist() == [1 / 3] * 3  # P is never followed by a tag.
    assert emission.loc["V"].tolist() == [0, 1 / 2, 1 / 2, 0]
    assert model.predict([["fish", "swim"], ["swim", "eels"]]) == [["N", "V"], ["V", "N"]]
    assert model.probabilities(["fish"]) == [
        pytest.approx({"N": 6 / 7, "V": 1 / 7, "P": 0}, abs=1e-6)
    ]


def test_parameters_repr_has_three_tables(random_corpus):
    text = repr(tagger.train(random_corpus(0), preset="textbook").parameters())
    assert [part.split("\n")[0] for part in text.split("\n\n")[:3]] == ["π", "A", "B"]


@pytest.mark.parametrize("add_k", [0, 0.1])
def test_parameters_tables_build_named_hmm_with_tagger_path(add_k):
    corpus = [[("owls", "N"), ("hunt", "V")], [("the", "D"), ("hunt", "N"), ("ends", "V")]]
    model, words = tagger.train(corpus, preset="textbook", add_k=add_k), ["the", "owls", "hunt"]
    parameters = model.parameters()
    named = HMM(parameters.initial, parameters.transition, parameters.emission).viterbi(words)
    assert named.states.tolist() == model.predict([words])[0] == ["D", "N", "V"]
    assert named.log_prob == parameters.hmm.viterbi(parameters.symbols(words)).log_prob
    chosen = model.explain(words).to_frame().query("chosen")
    assert named.log_prob == pytest.approx((chosen.into + chosen.emission).sum(), abs=1e-5)
