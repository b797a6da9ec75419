"""The context of an uncertain word, as the values of the fields that templates read.

A *field* is an attribute of the word at an anchor, such as the tag of the nearest finite verb on
the left. Tags and roles are those of the first pass. An anchor that is not found is outside the
sentence, where every attribute is 0.

Model files store the numbers of the attributes and anchors, so their meanings must not change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Offsets
from tagger.core.characters import LOWER, UPPER, get_kind
from tagger.core.hashing import EMPTY_KEY, extend_hash
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.pos.decoding.forward_backward import LatticePosteriors
from tagger.pos.decoding.lattice import Lattice, WordIndex, hash_chars, is_case_uninformative
from tagger.pos.rescoring.subjects import find_next_head, find_subject
from tagger.pos.rescoring.tag_properties import (
    CLAUSE_BOUNDARY,
    FINITE_VERB,
    MAIN_VERB,
    NOMINAL,
    NOUN_PHRASE,
    VERB,
    TagProperties,
)
from tagger.pos.rescoring.uncertain_words import has_main_verb_candidate
from tagger.pos.scores import NAT, get_score, get_span_start, get_state

Contexts = NDArray[np.int32]  # A row for each uncertain word, and a column for each field.

(
    EXISTS,  # 1.
    WORD,  # The lowercased word.
    PREFIX,  # Its first `_PREFIX_LENGTH` characters.
    SUFFIX,  # Its last `_SUFFIX_LENGTH` characters.
    SHAPE,  # Its first and last character kinds, whether case counts, and whether it is first.
    TAG,  # Its most probable tag.
    COARSE_TAG,  # That tag's UPOS.
    SECOND_TAG,  # Its second most probable tag, if that has at least `_MIN_SECOND_POSTERIOR`.
    USUAL_TAG,  # Its tag with the best emission score.
    AMBIGUITY_CLASS,  # The set of its tags with emission scores near the best.
    IS_RARE,  # Whether it has no states of its own.
    DISTANCE,  # Its distance from the uncertain word, in buckets.
    ATTRIBUTE_COUNT,
) = range(13)
(
    THIRD_BEFORE,
    SECOND_BEFORE,
    PREVIOUS,
    CURRENT,
    NEXT,
    SECOND_AFTER,
    THIRD_AFTER,
    FIRST,  # The first word of the sentence.
    FINAL_MARK,  # Its last word, if that is punctuation or a conjunction.
    CLAUSE_START,  # The word after the nearest conjunction or punctuation on the left.
    LEFT_VERB,  # The nearest verb of any form on the left.
    LEFT_FINITE_VERB,
    RIGHT_FINITE_VERB,
    LEFT_MAIN_VERB,
    RIGHT_MAIN_VERB,
    LEFT_STOP,  # The nearest finite verb, conjunction or punctuation on the left.
    RIGHT_STOP,
    LEFT_NOMINAL,  # The nearest noun or pronoun on the left.
    BEFORE_PHRASE,  # The nearest word on the left that cannot be part of a noun phrase.
    AFTER_PHRASE,
    NOMINAL_BEFORE_PHRASE,  # The nearest noun or pronoun to the left of `BEFORE_PHRASE`.
    RIGHT_POSSIBLE_VERB,  # The nearest word on the right that has a main verb as a candidate.
    SUBJECT,  # The likely subject on the left. It and `NEXT_HEAD` are found only for a verb.
    NEXT_HEAD,  # The head of the next noun phrase, which may be an inverted subject.
    ANCHOR_COUNT,
) = range(25)

_PREFIX_LENGTH, _SUFFIX_LENGTH = 3, 2
_MIN_SECOND_POSTERIOR = 0.02
_AMBIGUITY_MARGIN = 3 * NAT
_MAX_DISTANCE = 40  # Anchors are searched for within this many words, so that time is linear.


class FirstPass(NamedTuple):
    """What the HMM computed for a batch.

    Attributes:
        batch: The words, normalized as for lookup.
        word_index: The decoder's character normalization.
        lattice: The candidates.
        posteriors: Their posteriors. The tag ids index `properties`.
        best_tags: Each word's most probable tag id.
        roles: The `TagProperties.roles` of each of those tags.
        properties: The properties of the tags.
        generic_state_count: The number of states that are not those of a particular word.
    """

    batch: Batch
    word_index: WordIndex
    lattice: Lattice
    posteriors: LatticePosteriors
    best_tags: NDArray[np.int32]
    roles: NDArray[np.int64]
    properties: TagProperties
    generic_state_count: int


def extract_contexts(first_pass: FirstPass, words: Offsets, fields: NDArray[np.int64]) -> Contexts:
    """Compute the fields of some words.

    Args:
        first_pass: The result of the HMM.
        words: The indices of the words in the batch, in ascending order.
        fields: A row of (attribute, anchor) for each field.

    Returns:
        A 31-bit hash of each field's value, for each of `words`.
    """
    contexts = np.empty((len(words), len(fields)), np.int32)
    anchors = np.empty(ANCHOR_COUNT, np.int64)
    _fill_contexts.select_implementation(len(words))(first_pass, words, fields, anchors, contexts)
    return contexts


@kernel(cost=200.0)
def _fill_contexts(
    first_pass: FirstPass,
    words: Offsets,
    fields: NDArray[np.int64],
    anchors: Offsets,
    out: Contexts,
) -> None:
    sentences = first_pass.batch.sentences
    sentence = start = end = 0
    ignore_case = needs_subject = False
    for field in range(len(fields)):
        needs_subject |= fields[field, 1] >= SUBJECT
    for row in range(len(words)):
        word = as_unsigned(words[row])
        if word >= end:
            while sentences[sentence + 1] <= word:
                sentence += 1
            start, end = sentences[sentence], sentences[sentence + 1]
            ignore_case = is_case_uninformative(first_pass.batch, start, end, first_pass.word_index)
        _find_anchors(first_pass, word, start, end, anchors)
        if needs_subject and first_pass.roles[word] & VERB:
            _find_subject_anchors(first_pass, word, start, end, anchors)
        for field in range(len(fields)):
            attribute, anchor = fields[field, 0], anchors[as_unsigned(fields[field, 1])]
            value = 0
            if start <= anchor < end:
                if attribute == DISTANCE:
                    distance = abs(anchor - word)
                    value = min(distance, 5) + (distance >= 8)
                elif attribute == SHAPE:
                    value = 2 * _compute_shape(first_pass, as_unsigned(anchor), ignore_case)
                    value += anchor == start
                else:
                    value = _compute_attribute(first_pass, attribute, as_unsigned(anchor))
            out[row, field] = extend_hash(EMPTY_KEY, value) >> 31


@jit_inline
def _find_anchors(first_pass: FirstPass, word: int, start: int, end: int, out: Offsets) -> None:
    """Write the index of each anchor of `word`, whose sentence is from `start` to `end`, or -1."""
    roles = first_pass.roles
    for anchor in range(ANCHOR_COUNT):
        out[anchor] = word + anchor - CURRENT if anchor <= THIRD_AFTER else -1
    out[FIRST] = start if word > start else -1
    out[FINAL_MARK] = end - 1 if roles[end - 1] & CLAUSE_BOUNDARY else -1

    # Each scan moves towards `word`, so the nearest match is the last. The results are kept in
    # local variables, because conditional stores would compile to unpredictable branches.
    verb = finite_verb = main_verb = boundary = nominal = outside = nominal_outside = -1
    for other in range(as_unsigned(max(start, word - _MAX_DISTANCE)), word):
        role = roles[other]
        verb = other if role & VERB else verb
        finite_verb = other if role & FINITE_VERB else finite_verb
        main_verb = other if role & MAIN_VERB else main_verb
        boundary = other if role & CLAUSE_BOUNDARY else boundary
        nominal = other if role & NOMINAL else nominal
        outside = outside if role & NOUN_PHRASE else other
        nominal_outside = nominal_outside if role & NOUN_PHRASE else nominal
    out[LEFT_VERB], out[LEFT_FINITE_VERB], out[LEFT_MAIN_VERB] = verb, finite_verb, main_verb
    out[LEFT_STOP], out[LEFT_NOMINAL] = max(finite_verb, boundary), nominal
    out[BEFORE_PHRASE], out[NOMINAL_BEFORE_PHRASE] = outside, nominal_outside
    clause_start = max(start, boundary + 1)
    out[CLAUSE_START] = clause_start if clause_start < word else -1

    finite_verb = main_verb = stop = outside = -1
    for other in range(min(end - 1, word + _MAX_DISTANCE), word, -1):
        role = roles[as_unsigned(other)]
        finite_verb = other if role & FINITE_VERB else finite_verb
        main_verb = other if role & MAIN_VERB else main_verb
        stop = other if role & (FINITE_VERB | CLAUSE_BOUNDARY) else stop
        outside = outside if role & NOUN_PHRASE else other
    out[RIGHT_FINITE_VERB], out[RIGHT_MAIN_VERB] = finite_verb, main_verb
    out[RIGHT_STOP], out[AFTER_PHRASE] = stop, outside
    for other in range(word + 1, min(end, word + _MAX_DISTANCE + 1)):
        if has_main_verb_candidate(first_pass.posteriors, first_pass.properties.roles, other):
            out[RIGHT_POSSIBLE_VERB] = other
            break


@jit_inline
def _find_subject_anchors(
    first_pass: FirstPass, verb: int, start: int, end: int, out: Offsets
) -> None:
    """Write the indices of `SUBJECT` and `NEXT_HEAD`, which `_find_anchors` leaves at -1."""
    start, end = max(start, verb - _MAX_DISTANCE), min(end, verb + _MAX_DISTANCE + 1)
    out[SUBJECT] = find_subject(first_pass.roles, start, verb)
    out[NEXT_HEAD] = find_next_head(first_pass.roles, verb, end)


@jit_inline
def _compute_shape(first_pass: FirstPass, word: int, ignore_case: bool) -> int:
    batch, shape = first_pass.batch, 1 + ignore_case
    if batch.starts[word] < batch.ends[word]:
        for offset in (batch.starts[word], batch.ends[word] - 1):
            char = first_pass.word_index.normalized[batch.chars[offset]]
            kind = get_kind(first_pass.word_index.properties, char)
            shape = shape * 16 + (LOWER if ignore_case and kind == UPPER else kind)
    return shape


@jit_inline
def _compute_attribute(first_pass: FirstPass, attribute: int, word: int) -> int:
    """Return the value of an `attribute` that depends on `word` alone."""
    if attribute == TAG:
        return int(first_pass.properties.keys[as_unsigned(first_pass.best_tags[word])])
    if attribute == COARSE_TAG:
        return int(first_pass.properties.coarse_keys[as_unsigned(first_pass.best_tags[word])])
    if attribute in (WORD, PREFIX, SUFFIX):
        start, end = first_pass.batch.starts[word], first_pass.batch.ends[word]
        if attribute == PREFIX:
            end = min(end, start + _PREFIX_LENGTH)
        elif attribute == SUFFIX:
            start = max(start, end - _SUFFIX_LENGTH)
        return hash_chars(first_pass.batch.chars, start, end, True, first_pass.word_index)[0]
    if attribute == SECOND_TAG:
        return _find_second_tag(first_pass, word)
    if attribute == EXISTS:
        return 1
    return _describe_candidates(first_pass, attribute, word)


@jit_inline
def _find_second_tag(first_pass: FirstPass, word: int) -> int:
    """Return the key of the word's `SECOND_TAG`, or 1 if it has none."""
    posteriors, key, max_posterior = first_pass.posteriors, 1, _MIN_SECOND_POSTERIOR
    for index in range(as_unsigned(posteriors.bounds[word]), posteriors.bounds[word + 1]):
        posterior = posteriors.probabilities[index]
        if posterior > max_posterior and index != posteriors.argmax_indices[word]:
            key, max_posterior = first_pass.properties.keys[posteriors.tags[index]], posterior
    return key


@jit_inline
def _describe_candidates(first_pass: FirstPass, attribute: int, word: int) -> int:
    """Return `USUAL_TAG`, `AMBIGUITY_CLASS` or `IS_RARE`, which the lattice determines."""
    posteriors, pool, keys = (
        first_pass.posteriors,
        first_pass.lattice.pool,
        first_pass.properties.keys,
    )
    start, end = as_unsigned(posteriors.bounds[word]), posteriors.bounds[word + 1]
    offset = get_span_start(first_pass.lattice.spans[word]) - start  # From `posteriors` to `pool`.
    if attribute == IS_RARE:
        state = get_state(pool[posteriors.argmax_indices[word] + offset])
        return 1 + int(state < first_pass.generic_state_count)
    usual = start
    for index in range(start, end):
        if get_score(pool[index + offset]) > get_score(pool[usual + offset]):
            usual = index
    if attribute == USUAL_TAG:
        return int(keys[posteriors.tags[usual]])
    ambiguity_class, min_score = 0, get_score(pool[usual + offset]) - _AMBIGUITY_MARGIN
    for index in range(start, end):
        if get_score(pool[index + offset]) > min_score:
            ambiguity_class ^= keys[posteriors.tags[index]]
    return ambiguity_class
