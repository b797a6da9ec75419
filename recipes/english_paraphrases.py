"""Rewrite tagged statements, as further training examples for the rescorer of `en`.

The corpora have few examples of two constructions in which a word's neighbors suggest the wrong
tag: a verb after a noun in a question ("Does the bus stop here?"), and a bare noun after a copula
in a pseudo-cleft ("What we need is change").
"""

import re

from tagger.core.batch import Batch, Tagged, Tags
from tagger.core.columns import LEMMA, TAG_COLUMNS
from tagger.pos.model import Model
from tagger.pos.training.sentence_sample import SentenceSample, SentenceSampler

Token = tuple[str, str, str]  # A word, its UPOS and its XPOS.

# The patterns match a sentence's XPOS tags, each followed by a space, to the end of a clause.
_NOUN_PHRASE = r"((DT|PRP\$) )?((JJ|NNP?S?|POS) )*NNP?S? "
_SUBJECT = rf"{_NOUN_PHRASE}(IN {_NOUN_PHRASE})?"
_PREDICATE = r"VB[ZDP] ((?!VB[ZDP]|MD|CC)[A-Z$]+ ){0,8}"
_NOUN_SUBJECT_CLAUSE = re.compile(rf"(?P<subject>{_SUBJECT}){_PREDICATE}(?=[.,] )")
_BARE_OBJECT_CLAUSE = re.compile(rf"(?P<subject>{_SUBJECT}|PRP )VB[ZDP] NNS? (?=([.,]|IN|CC|TO) )")

_AUXILIARY_BY_TENSE = frozendict(VBZ="does", VBD="did", VBP="do")
_VERB_CLEFT_INTERVAL = 11
_MODALS = ("will", "can", "should", "would", "could")
_QUESTION_WORDS = ("why", "when", "how", "where")


def make_paraphrases(model: Model, sample: SentenceSample) -> SentenceSample | None:
    """Convert the simple statements in a sample to questions and pseudo-clefts.

    Args:
        model: A model whose lemmatizer gives the base forms of verbs.
        sample: Sentences with UPOS and Penn Treebank tags.

    Returns:
        The new sentences, or None if there are none.
    """
    batch = sample.to_batch()
    tags = {name: sample.project_tags([name], model.get_tag_set(name)) for name in TAG_COLUMNS}
    lemmas = model.annotate(batch, [LEMMA], input_tags=tags).tags[LEMMA].strings()
    tokens = list(zip(batch.words(), tags["upos"].strings(), tags["xpos"].strings(), strict=True))
    paraphrases: list[list[Token]] = []
    for start, sentence in zip(batch.sentences.tolist(), batch.by_sentence(tokens), strict=False):
        tag_string = "".join(f"{xpos} " for _, _, xpos in sentence)
        for pattern in (_NOUN_SUBJECT_CLAUSE, _BARE_OBJECT_CLAUSE):
            if not (match := pattern.match(tag_string)):
                continue
            clause, verb = sentence[: match[0].count(" ")], match["subject"].count(" ")
            if clause[verb][1] != "VERB" or (lemma := lemmas[start + verb]) in ("be", "do"):
                continue
            if pattern is _BARE_OBJECT_CLAUSE:
                paraphrases.append(make_noun_cleft(clause, verb))
            elif len(paraphrases) % _VERB_CLEFT_INTERVAL == 0:
                paraphrases.append(make_verb_cleft(clause, verb, lemma))
            else:
                paraphrases.append(make_question(clause, verb, lemma, len(paraphrases)))
    return _encode_sentences(paraphrases)


def make_question(clause: list[Token], verb: int, lemma: str, variant: int) -> list[Token]:
    """Put an auxiliary before the subject.

    Args:
        clause: A statement without its final punctuation.
        verb: The index of its finite verb.
        lemma: The base form of that verb.
        variant: Every third value gives a modal, and every seventh a question word.

    Returns:
        The question.
    """
    tense = clause[verb][2]
    opening = [(_AUXILIARY_BY_TENSE[tense], "AUX", tense)]
    if variant % 3 == 2:
        opening = [(_MODALS[variant % len(_MODALS)], "AUX", "MD")]
    if variant % 7 == 6:
        opening.insert(0, (_QUESTION_WORDS[variant % len(_QUESTION_WORDS)], "ADV", "WRB"))
    body = [*clause[:verb], (lemma, "VERB", "VB"), *clause[verb + 1 :], ("?", "PUNCT", ".")]
    return _prepend_tokens(opening, body)


def make_noun_cleft(clause: list[Token], verb: int) -> list[Token]:
    """Convert "We need change" to "What we need is change". `verb` indexes `clause`."""
    copula = ("was", "AUX", "VBD") if clause[verb][2] == "VBD" else ("is", "AUX", "VBZ")
    body = [*clause[: verb + 1], copula, *clause[verb + 1 :], (".", "PUNCT", ".")]
    return _prepend_tokens([("what", "PRON", "WP")], body)


def make_verb_cleft(clause: list[Token], verb: int, lemma: str) -> list[Token]:
    """Convert "Bees sting" to "What bees do is sting", whose last word stays a verb, `lemma`."""
    tense = clause[verb][2]
    predicate = [(_AUXILIARY_BY_TENSE[tense], "VERB", tense), (lemma, "VERB", "VB")]
    return make_noun_cleft([*clause[:verb], *predicate, *clause[verb + 1 :]], verb)


def _prepend_tokens(opening: list[Token], body: list[Token]) -> list[Token]:
    """Join two parts of a sentence, and move the initial capital from `body` to `opening`."""
    word, upos, xpos = body[0]
    if upos != "PROPN" and word != "I":
        body = [(word.lower(), upos, xpos), *body[1:]]
    word, upos, xpos = opening[0]
    return [(word.capitalize(), upos, xpos), *opening[1:], *body]


def _encode_sentences(sentences: list[list[Token]]) -> SentenceSample | None:
    batch = Batch.from_sentences([[word for word, _, _ in sentence] for sentence in sentences])
    tags = {}
    for index, column in enumerate(TAG_COLUMNS, 1):
        values = [token[index] for sentence in sentences for token in sentence]
        tags[column] = Tags.from_strings(values)
    sampler = SentenceSampler()
    sampler.add(Tagged(batch, tags))
    return sampler.get_sample()
