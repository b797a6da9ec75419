"""A heuristic search for a verb's subject, which reads only the roles of the first pass's tags.

Its results are features, so a language with another word order learns small weights for them.
"""

import numpy as np
from numpy.typing import NDArray

from tagger.core.jit import jit_inline
from tagger.pos.rescoring.tag_properties import (
    ADPOSITION,
    CLAUSE_BOUNDARY,
    COORDINATOR,
    FINITE_VERB,
    INFINITIVE,
    NOMINAL,
    NOUN_PHRASE,
    PHRASE_START,
    RELATIVE_PRONOUN,
    VERB,
)


@jit_inline
def find_subject(word_roles: NDArray[np.int64], start: int, verb: int) -> int:
    """Return the index of the likely subject of `verb` in the words from `start` to it, or -1.

    That is the last noun or pronoun that no adposition governs and no other verb has as its
    subject or object. If there is none, it is the subject of the previous finite verb.
    """
    subject = previous_subject = nominal = -1
    outer_subject = -1  # The subject whose verb comes after the current relative clause.
    is_governed = is_after_verb = False
    for word in range(start, verb):
        roles = word_roles[word]
        # After a noun, a new phrase may start a relative clause that has no relative pronoun.
        if roles & RELATIVE_PRONOUN or (roles & PHRASE_START and nominal == word - 1):
            is_governed = False
            if not is_after_verb and outer_subject < 0:
                outer_subject = subject
        if roles & RELATIVE_PRONOUN:
            subject, is_after_verb = nominal, False
        elif roles & NOMINAL:
            nominal = word
            if not is_governed and not (is_after_verb and outer_subject >= 0):
                subject = word
        elif roles & NOUN_PHRASE:
            if subject < 0 and not is_governed and not is_after_verb:
                subject = word  # A quantifier may have no noun, as in "one of the boys".
        elif roles & FINITE_VERB and not roles & INFINITIVE:
            if subject >= 0:
                previous_subject = subject
            elif outer_subject >= 0:
                previous_subject, outer_subject = outer_subject, -1
            subject, is_governed, is_after_verb = -1, False, True
        elif roles & CLAUSE_BOUNDARY:
            if is_after_verb:
                subject = previous_subject if roles & COORDINATOR else -1
            if is_after_verb or not roles & COORDINATOR:  # In "of A and B", B is also governed.
                is_governed = is_after_verb = False
        elif roles & (ADPOSITION | VERB):
            is_governed = roles & ADPOSITION != 0 or not is_after_verb
    if subject >= 0:
        return subject
    return outer_subject if outer_subject >= 0 else previous_subject


@jit_inline
def find_next_head(word_roles: NDArray[np.int64], verb: int, end: int) -> int:
    """Return the last noun or pronoun of the noun phrase after `verb` and before `end`, or -1."""
    head = -1
    for word in range(verb + 1, end):
        roles = word_roles[word]
        if roles & (VERB | ADPOSITION | CLAUSE_BOUNDARY) or (roles & PHRASE_START and head >= 0):
            break
        if roles & NOMINAL:
            head = word
    return head
