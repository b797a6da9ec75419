"""The rescorer's kernels, checked against slow references, both interpreted and compiled.

The references read the tunable constants from the package, so they check formulas and not values.
"""

import math
import random
from collections import Counter
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pytest

import tagger
from tagger.core.batch import NO_TAG, Batch
from tagger.core.hashing import extend_hash
from tagger.core.jit import Kernel
from tagger.pos.counts import join_tag
from tagger.pos.estimation import rescorer_estimator
from tagger.pos.estimation.rescorer_estimator import Examples, fit_rescorer
from tagger.pos.rescoring import contexts, rescorer, uncertain_words
from tagger.pos.rescoring import tag_properties as roles
from tagger.pos.scores import get_score, get_span_range, get_state
from tagger.pos.training.jackknife import create_rescorer

# Model files store the indices of these names.
ATTRIBUTES = """
    EXISTS WORD PREFIX SUFFIX SHAPE TAG COARSE_TAG SECOND_TAG USUAL_TAG AMBIGUITY_CLASS IS_RARE
    DISTANCE
""".split()  # noqa: SIM905
ANCHORS = """
    THIRD_BEFORE SECOND_BEFORE PREVIOUS CURRENT NEXT SECOND_AFTER THIRD_AFTER FIRST FINAL_MARK
    CLAUSE_START LEFT_VERB LEFT_FINITE_VERB RIGHT_FINITE_VERB LEFT_MAIN_VERB RIGHT_MAIN_VERB
    LEFT_STOP RIGHT_STOP LEFT_NOMINAL BEFORE_PHRASE AFTER_PHRASE NOMINAL_BEFORE_PHRASE
""".split()  # noqa: SIM905
TAGS = ["VERB", "AUX", "NOUN", "DET", "ADP", "PUNCT"]


class Word(NamedTuple):
    """The first pass's result for a word. The dicts are keyed by tag id, in lattice order."""

    text: str
    best_tag: int
    roles: int
    posteriors: dict[int, float]
    candidates: dict[int, int]


@pytest.fixture(params=["interpreted", "compiled"])
def kernel_mode(request, monkeypatch):
    if request.param == "interpreted":
        request.getfixturevalue("uncompiled")
    else:
        monkeypatch.setattr(Kernel, "select_implementation", lambda self, _: self.get_compiled())


@pytest.fixture(scope="module")
def model(random_corpus):
    """An HMM whose tags are joint, so that they share components."""
    rng, corpus = random.Random(0), []
    for sentence in random_corpus(1, sentence_count=300, tags=TAGS, vocabulary_size=60):
        corpus.append([(word, tag, tag + rng.choice("12")) for word, tag in sentence])
    corpus += [[("She", "PRON", "PRP"), ("slept", "VERB", "VERB1"), ("!", "PUNCT", "PUNCT1")]] * 50
    return tagger.train(corpus, joint_tags=True, word_state_count=10, rescore=False).model


@pytest.fixture(scope="module")
def random_rescorer(model):
    weights = np.random.default_rng(0).integers(-10, 11, 256).astype(np.int8)
    return create_rescorer(model, model.stages[0], model.columns)._replace(weights=weights)


@pytest.fixture
def first_pass(model, random_rescorer, random_corpus):
    """A first pass over short sentences, empty ones, and one that exceeds `_MAX_DISTANCE`."""
    corpus = random_corpus(2, sentence_count=12, tags=TAGS, vocabulary_size=80)
    sentences = [[word for word, _ in sentence] for sentence in corpus]
    sentences += [[], [], ["She", "slept", "!"], ["", "x", "Zorbs", "4th", "zebra", "quickly", "!"]]
    sentences.append(["worda", "slept", *["She"] * (contexts._MAX_DISTANCE + 2), "slept", "wordb"])
    (stage,) = model.stages
    batch, lattice = stage.decoder.look_up_words(Batch.from_sentences(sentences))
    posteriors = stage.decoder.compute_posteriors(lattice)
    return stage.build_first_pass(batch, lattice, posteriors, random_rescorer)


def decode_sentences(first_pass):
    """Convert `first_pass` to a list of `Word`s for each sentence."""
    words, posteriors, lattice = [], first_pass.posteriors, first_pass.lattice
    for index, text in enumerate(first_pass.batch.words()):
        start, end = posteriors.bounds[index : index + 2]
        tags = posteriors.tags[start:end].tolist()
        probabilities = dict(zip(tags, posteriors.probabilities[start:end].tolist(), strict=True))
        candidates = [int(lattice.pool[i]) for i in get_span_range(int(lattice.spans[index]))]
        best_tag = int(posteriors.tags[posteriors.argmax_indices[index]])
        best_roles = int(first_pass.properties.roles[best_tag])
        candidate_by_tag = dict(zip(tags, candidates, strict=True))
        words.append(Word(text, best_tag, best_roles, probabilities, candidate_by_tag))
    return first_pass.batch.by_sentence(words)


def find_anchors(sentence, position):
    """Map the name of each anchor of word `position` to its position, or to None."""
    left = range(position - 1, max(position - contexts._MAX_DISTANCE, 0) - 1, -1)
    right = range(position + 1, min(position + contexts._MAX_DISTANCE + 1, len(sentence)))

    def find_nearest(positions, mask, is_present=True):
        matches = (other for other in positions if bool(sentence[other].roles & mask) == is_present)
        return next(matches, None)

    anchors = {}
    for other, name in enumerate(ANCHORS[:7], position - 3):
        anchors[name] = other if 0 <= other < len(sentence) else None
    boundary = find_nearest(left, roles.CLAUSE_BOUNDARY)
    clause_start = 0 if boundary is None else boundary + 1
    before_phrase = find_nearest(left, roles.NOUN_PHRASE, is_present=False)
    beyond_phrase = [] if before_phrase is None else [i for i in left if i < before_phrase]
    return anchors | {
        "FIRST": 0 if position else None,
        "FINAL_MARK": find_nearest([len(sentence) - 1], roles.CLAUSE_BOUNDARY),
        "CLAUSE_START": clause_start if clause_start < position else None,
        "LEFT_VERB": find_nearest(left, roles.VERB),
        "LEFT_FINITE_VERB": find_nearest(left, roles.FINITE_VERB),
        "RIGHT_FINITE_VERB": find_nearest(right, roles.FINITE_VERB),
        "LEFT_MAIN_VERB": find_nearest(left, roles.MAIN_VERB),
        "RIGHT_MAIN_VERB": find_nearest(right, roles.MAIN_VERB),
        "LEFT_STOP": find_nearest(left, roles.FINITE_VERB | roles.CLAUSE_BOUNDARY),
        "RIGHT_STOP": find_nearest(right, roles.FINITE_VERB | roles.CLAUSE_BOUNDARY),
        "LEFT_NOMINAL": find_nearest(left, roles.NOMINAL),
        "BEFORE_PHRASE": before_phrase,
        "AFTER_PHRASE": find_nearest(right, roles.NOUN_PHRASE, is_present=False),
        "NOMINAL_BEFORE_PHRASE": find_nearest(beyond_phrase, roles.NOMINAL),
    }


def compute_attributes(word, first_pass, tag_names):
    """Map the name of each attribute that depends on `word` alone to its unhashed value."""
    scores = {tag: get_score(candidate) for tag, candidate in word.candidates.items()}
    min_score = max(scores.values()) - contexts._AMBIGUITY_MARGIN
    second_tags = []
    for tag, posterior in word.posteriors.items():
        if tag != word.best_tag and posterior > contexts._MIN_SECOND_POSTERIOR:
            second_tags.append(tag)
    return {
        "EXISTS": True,
        "WORD": word.text.lower(),
        "PREFIX": word.text.lower()[: contexts._PREFIX_LENGTH],
        "SUFFIX": word.text.lower()[-contexts._SUFFIX_LENGTH :],
        "TAG": word.best_tag,
        "COARSE_TAG": tag_names[word.best_tag],
        "SECOND_TAG": max(second_tags, key=word.posteriors.get, default="none"),
        "USUAL_TAG": max(scores, key=scores.get),
        "AMBIGUITY_CLASS": frozenset(tag for tag in scores if scores[tag] > min_score),
        "IS_RARE": get_state(word.candidates[word.best_tag]) < first_pass.generic_state_count,
    }


def extract_fields(first_pass, fields):
    """Return the hashes of `fields`, which are (attribute, anchor) names, for every word."""
    ids = [
        (getattr(contexts, attribute), getattr(contexts, anchor)) for attribute, anchor in fields
    ]
    indices = np.arange(first_pass.batch.word_count)
    return contexts.extract_contexts(first_pass, indices, np.array(ids, np.int64))


def assert_one_to_one(actual, expected):
    """Assert that two hashes in `actual` are equal if and only if their `expected` values are."""
    pairs = set(zip(actual, expected, strict=True))
    assert len(pairs) == len(set(actual)) == len(set(expected)) > 1


def test_stored_attribute_and_anchor_ids_are_unchanged():
    for names in (ATTRIBUTES, [*ANCHORS, "RIGHT_POSSIBLE_VERB", "SUBJECT", "NEXT_HEAD"]):
        assert [getattr(contexts, name) for name in names] == list(range(len(names)))


@pytest.mark.parametrize("attribute", sorted(set(ATTRIBUTES) - {"SHAPE", "DISTANCE"}))
def test_extract_contexts_attribute_matches_reference(model, first_pass, kernel_mode, attribute):
    upos_names, expected = model.stages[0].values_by_column["upos"].strings(), []
    for sentence in decode_sentences(first_pass):
        values = [compute_attributes(word, first_pass, upos_names)[attribute] for word in sentence]
        for position in range(len(sentence)):
            anchors = find_anchors(sentence, position)
            for name in ANCHORS:
                expected.append(None if anchors[name] is None else values[anchors[name]])
    actual = extract_fields(first_pass, product([attribute], ANCHORS))
    assert_one_to_one(actual.ravel().tolist(), expected)


def test_extract_contexts_distance_is_bucketed(first_pass, kernel_mode):
    distances = []
    for sentence in decode_sentences(first_pass):
        for position in range(len(sentence)):
            anchors = find_anchors(sentence, position)
            for name in ANCHORS:
                distances.append(0 if anchors[name] is None else abs(anchors[name] - position))
    hashes = extract_fields(first_pass, product(["DISTANCE"], ANCHORS)).ravel().tolist()
    pairs = sorted(set(zip(distances, hashes, strict=True)))
    assert len(pairs) == len(set(distances))
    # Each bucket is an interval of distances.
    boundary_count = sum(first[1] != second[1] for first, second in pairwise(pairs))
    assert boundary_count + 1 == len(set(hashes)) > 2


def test_extract_contexts_shape_depends_on_character_kinds(model, random_rescorer, kernel_mode):
    # Each word is labelled with its expected class. Case is uninformative in the last sentences.
    sentences = [
        {"The": "first", "quick": "aa", "brown": "aa", "Fox": "Aa", "Émile": "Aa", "USA": "AA"},
        {"Some": "first", "other": "aa", "words": "aa", "4th": "0a", "1a": "0a", "12": "00"},
        {"THE": "caseless first", "QUICK": "caseless", "FOX": "caseless"},
        {"the": "caseless first", "quick": "caseless", "": "caseless empty"},
    ]
    (stage,) = model.stages
    batch, lattice = stage.decoder.look_up_words(Batch.from_sentences(list(map(list, sentences))))
    posteriors = stage.decoder.compute_posteriors(lattice)
    first_pass = stage.build_first_pass(batch, lattice, posteriors, random_rescorer)
    actual = extract_fields(first_pass, [("SHAPE", "CURRENT")]).ravel().tolist()
    assert_one_to_one(actual, [label for sentence in sentences for label in sentence.values()])


def select_candidates(word, sentence, tag_roles, min_uncertainty):
    """Return the tags to rescore for `word`, or no tags if the HMM's posteriors are final."""
    verb_tags = []
    if not (word.roles & roles.VERB or any(other.roles & roles.MAIN_VERB for other in sentence)):
        verb_tags = [tag for tag in word.posteriors if tag_roles[tag] & roles.MAIN_VERB]
    if not verb_tags and word.posteriors[word.best_tag] >= 1 - min_uncertainty:
        return []
    tags = []
    for tag, posterior in word.posteriors.items():
        if posterior >= uncertain_words._MIN_POSTERIOR or tag in (word.best_tag, *verb_tags):
            tags.append(tag)
    return tags


def compute_score(parameters, context, tag, posterior):
    """Compute score(`tag`) as the docstring of `rescorer` defines it."""
    score = rescorer._POSTERIOR_WEIGHT * math.log(posterior + uncertain_words._MIN_POSTERIOR)
    start, end = parameters.properties.component_bounds[tag : tag + 2]
    for index, template in enumerate(parameters.templates.tolist()):
        key = index << 32
        for field in template:
            key = extend_hash(key, context[field])
        for component in parameters.properties.components[start:end].tolist():
            weight = parameters.weights[((key >> 32) + component) % len(parameters.weights)]
            score += rescorer.WEIGHT_STEP * int(weight)
    return score


def test_rescore_words_matches_reference(first_pass, random_rescorer, kernel_mode):
    indices = np.arange(first_pass.batch.word_count)
    rows = iter(contexts.extract_contexts(first_pass, indices, random_rescorer.fields).tolist())
    expected, rescored_count = [], 0
    for sentence in decode_sentences(first_pass):
        for word in sentence:
            context, weights = next(rows), {}
            for tag in select_candidates(
                word, sentence, first_pass.properties.roles, random_rescorer.min_uncertainty
            ):
                score = compute_score(random_rescorer, context, tag, word.posteriors[tag])
                weights[tag] = math.exp(score / random_rescorer.temperature)
            rescored_count += bool(weights)
            weights = weights or word.posteriors
            total = sum(weights.values())
            expected.append({tag: weights.get(tag, 0) / total for tag in word.posteriors})
    assert 0 < rescored_count < len(expected)

    random_rescorer.rescore_words(first_pass)
    actual = [word for sentence in decode_sentences(first_pass) for word in sentence]
    for word, posteriors in zip(actual, expected, strict=True):
        assert word.posteriors == pytest.approx(posteriors, abs=1e-5)
        assert word.posteriors[word.best_tag] == max(word.posteriors.values())


@pytest.fixture
def examples(first_pass, random_rescorer):
    """Examples in which the correct tag is the HMM's second choice."""
    gold_tags = []
    for sentence in decode_sentences(first_pass):
        for word in sentence:
            gold_tags.append([NO_TAG, *sorted(word.posteriors, key=word.posteriors.get)][-2])
    return Examples.from_first_pass(first_pass, random_rescorer.fields, np.array(gold_tags))


def test_examples_each_word_has_one_correct_candidate(examples):
    joined = Examples.concatenate([examples, examples])
    assert len(joined.contexts) == 2 * len(examples.contexts) > 0
    correct_counts = [joined.is_correct[start:end].sum() for start, end in pairwise(joined.bounds)]
    assert correct_counts == [1] * len(joined.contexts)


def test_fit_rescorer_interpreted_equals_compiled(random_rescorer, examples, monkeypatch):
    monkeypatch.setattr(Kernel, "select_implementation", lambda self, _: self.get_compiled())
    compiled = fit_rescorer(random_rescorer, examples).weights
    monkeypatch.setattr(Kernel, "select_implementation", lambda self, _: self.run_interpreted)
    np.testing.assert_array_equal(fit_rescorer(random_rescorer, examples).weights, compiled)
    assert (compiled != np.resize(random_rescorer.weights, len(compiled))).any()


def test_fit_rescorer_larger_weight_array_keeps_scores(random_rescorer, examples, monkeypatch):
    monkeypatch.setattr(rescorer_estimator, "_EPOCH_COUNT", 0)
    resized = fit_rescorer(random_rescorer, examples)
    assert len(resized.weights) > len(random_rescorer.weights)
    for context, tag in zip(examples.contexts.tolist(), examples.tags, strict=False):
        expected = compute_score(random_rescorer, context, tag, 1)
        assert compute_score(resized, context, tag, 1) == expected


def test_fit_rescorer_no_examples_keeps_weights(first_pass, random_rescorer, kernel_mode):
    gold_tags = np.full(first_pass.batch.word_count, NO_TAG)
    examples = Examples.from_first_pass(first_pass, random_rescorer.fields, gold_tags)
    actual = fit_rescorer(random_rescorer, examples).weights
    np.testing.assert_array_equal(actual, random_rescorer.weights)


def list_components(columns, tags, cooccurrences):
    """Return the properties of `tags`, and the set of component names of each."""
    index = {}
    properties = roles.describe_tags(columns, tags, Counter(cooccurrences), index)
    names = [list(index)[component] for component in properties.components]
    return properties, [
        set(names[start:end]) for start, end in pairwise(properties.component_bounds)
    ]


def test_describe_tags_joint_tag_has_component_per_value_and_feature():
    tags = [join_tag(["VERB", "Tense=Past|VerbForm=Part"]), join_tag(["VERB", "_"])]
    properties, components = list_components(["upos", "feats"], tags, {})
    assert components == [
        {"upos VERB", "feats Tense=Past", "feats VerbForm=Part", f"tag {tags[0]}"},
        {"upos VERB", f"tag {tags[1]}"},
    ]
    assert (properties.roles & roles.FINITE_VERB).tolist() == [0, roles.FINITE_VERB]


def test_describe_tags_includes_only_consistent_values_of_other_columns():
    cooccurrences = {
        (("upos", "VERB"), ("xpos", "A")): 1000,
        (("upos", "AUX"), ("xpos", "A")): 1,
        (("upos", "VERB"), ("xpos", "B")): 51,
        (("upos", "AUX"), ("xpos", "B")): 50,
    }
    properties, components = list_components(["xpos"], ["A", "B"], cooccurrences)
    assert components == [{"xpos A", "upos VERB"}, {"xpos B"}]
    assert properties.coarse_keys[0] == properties.coarse_keys[1]


def test_describe_tags_without_upos_infers_roles_from_initial():
    actual = list_components(["xpos"], ["vbz", "NN", "RB"], {})[0].roles
    expected = list_components(["upos"], ["VERB", "NOUN", "ADV"], {})[0].roles
    assert actual.tolist() == expected.tolist()
