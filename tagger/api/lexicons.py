"""Validating a user's lexicon against a model, and adding its tags, lemmas and words to it."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from tagger.core.characters import UNSPACED, get_kinds, normalize_text, to_code_points
from tagger.core.columns import TAG_COLUMNS, Column
from tagger.core.errors import InputError
from tagger.core.logging import log_warning
from tagger.core.parallel import pause_garbage_collector
from tagger.core.terminal import escape_controls
from tagger.pos.decoding.constraints import CooccurrenceCounts
from tagger.pos.model import Model
from tagger.serialization.parts import load_part
from tagger.tokenization.tokenizer import Tokenizer
lazy from tagger.api.lexicon_lemmas import merge_headwords, merge_lemma_overrides
lazy from tagger.formats.lexicon import map_jieba_tag, read_lexicon
lazy from tagger.formats.lexicon_entries import LexiconEntry, format_lemma_hint
lazy from tagger.formats.lexicon_objects import parse_headwords, parse_mapping
lazy from tagger.formats.shared.values import quote_value

type _Record = Mapping[str, str | Iterable[str] | None]
type _Value = str | _Record | Iterable[str | _Record]
LexiconSource = str | os.PathLike[str] | Mapping[str, _Value] | Iterable[str]

_MIN_COOCCURRENCE_RATIO = 0.02  # Relative to the most frequent co-occurring tag.


def load_lexicon(source: LexiconSource) -> list[LexiconEntry]:
    """Read the entries of a lexicon file, a mapping or a collection of headwords.

    Returns:
        The entries, with their words normalized.

    Raises:
        InputError: An entry is malformed.
        TypeError: `source` has another type.
    """
    with pause_garbage_collector():
        if isinstance(source, str | bytes | os.PathLike):
            entries = read_lexicon(os.fsdecode(source))
        elif isinstance(source, Mapping):
            entries = list(parse_mapping(source))
        elif isinstance(source, Sequence | Set | Iterator):  # A DataFrame would yield its header.
            entries = list(parse_headwords(source))
        else:
            expected = "a path, a dict or a list of headwords"
            raise TypeError(f"lexicon must be {expected}, not {type(source).__name__}")
        return list(map(_normalize_word, entries))


def _normalize_word(entry: LexiconEntry) -> LexiconEntry:
    word = " ".join(normalize_text(entry.word).split()) or entry.word
    return entry if word == entry.word else entry._replace(word=word)


def apply_lexicon(model: Model, tokenizer: Tokenizer, entries: list[LexiconEntry]) -> Model:
    """Add the words of `entries` to the tokenizer, and their tags and lemmas to the model.

    Args:
        model: The model to extend.
        tokenizer: That model's tokenizer.
        entries: The new entries, which replace earlier ones for the same words.

    Returns:
        A copy of `model` with the new lexicons, lemmas, headwords and tokenizer.

    Raises:
        InputError: An entry that is not lenient has a tag that the model lacks, or two entries give
            different lemmas for the same word and tag.
    """
    model_tags = {tag for column in TAG_COLUMNS for tag in model.get_tag_set(column)}
    cooccurrences = load_part(model.cooccurrences)
    with pause_garbage_collector():
        resolved = _resolve_tags(entries, model_tags)
        word_entries = [entry for entry in resolved if not entry.is_headword]
        word_entries = [entry for entry in word_entries if entry.tags or entry.lemma]
        upos_by_xpos = _find_cooccurring_tags(cooccurrences, "upos")
        return model.replace_parts(
            lexicons=_merge_allowed_tags(model, word_entries, cooccurrences),
            lemma_overrides=merge_lemma_overrides(model, word_entries, upos_by_xpos),
            headwords=merge_headwords(model, entries),
            tokenizer=_add_words(tokenizer, entries),
        )


def _merge_allowed_tags(
    model: Model, entries: list[LexiconEntry], cooccurrences: CooccurrenceCounts
) -> dict[Column, dict[str, Sequence[str]]]:
    """Return the lexicons of `model`, with the words of `entries` restricted in every column."""
    tags_by_word: dict[str, tuple[str, ...]] = {}
    for entry in entries:
        old_tags = tags_by_word.get(entry.word)
        tags_by_word[entry.word] = tuple({*old_tags, *entry.tags}) if old_tags else entry.tags
    # If each listed tag has its own lemma, then a lemma with no tag is for the unlisted tags.
    words_with_default = {entry.word for entry in entries if not entry.tags}
    for word in words_with_default - {entry.word for entry in entries if not entry.lemma}:
        tags_by_word[word] = ()
    columns = [column for column in model.columns if column in TAG_COLUMNS]
    # Features that are predicted before a part of speech must not rule out its allowed tags.
    last_index = max(model.stages.index(model.stage_by_column[column]) for column in columns)
    for stage in model.stages[:last_index]:
        if stage.columns[-1] not in columns:
            columns.append(stage.columns[-1])
    lexicons = {}
    for column in columns:
        tag_map = _find_cooccurring_tags(cooccurrences, column)
        tag_map |= {tag: [tag] for tag in model.get_tag_set(column)}
        lexicons[column] = lexicon = dict((model.lexicons or {}).get(column, {}))
        allowed_tags = {
            tags: sorted({mapped for tag in tags for mapped in tag_map.get(tag, ())})
            for tags in set(tags_by_word.values())
        }
        for word, tags in tags_by_word.items():
            lexicon.pop(word, None)
            if allowed_tags[tags]:
                lexicon[word] = allowed_tags[tags]
    return lexicons


def _add_words(tokenizer: Tokenizer, entries: list[LexiconEntry]) -> Tokenizer:
    """Make each word a weighted word if it has a frequency and is segmented, or else protect it."""
    segmenter = tokenizer.segmenter
    if not (segmenter and segmenter.unspaced):
        # A headword may be spelled as a contraction is: Portuguese "pelo" is also "por" + "o".
        return tokenizer.with_protected_tokens(
            entry.word for entry in entries if not (entry.is_headword and entry.word.isalpha())
        )
    frequencies, protected = dict(segmenter.weighted_words), set(tokenizer.protected_tokens)
    for entry in entries:
        frequencies.pop(entry.word, None)
        protected.discard(entry.word)
        if entry.frequency is None or UNSPACED not in get_kinds(to_code_points(entry.word)):
            protected.add(entry.word)
        elif entry.frequency > 0:
            frequencies[entry.word] = entry.frequency
    segmenter = replace(segmenter, weighted_words=frozendict(frequencies))
    tokenizer = replace(tokenizer, segmenter=segmenter, protected_tokens=())
    return tokenizer.with_protected_tokens(protected)


def _resolve_tags(entries: list[LexiconEntry], model_tags: set[str]) -> list[LexiconEntry]:
    """Return `entries` with their tags in the casing of `model_tags`, and jieba's tags as UPOS."""
    tag_by_casefold = {tag.casefold(): tag for tag in model_tags}
    if len(tag_by_casefold) < len(model_tags):  # Some tags differ only in case.
        tag_by_casefold = {}
    resolved, unknown_tags = [], set()
    for entry in entries:
        tags: list[str] = []
        for tag in entry.tags:
            may_be_jieba_tag = entry.lenient and tag not in model_tags
            if may_be_jieba_tag and (upos := model_tags.intersection(map_jieba_tag(tag))):
                tags += upos
            elif model_tag := tag if tag in model_tags else tag_by_casefold.get(tag.casefold()):
                tags.append(model_tag)
            elif entry.lenient:
                unknown_tags.add(tag)
            else:
                raise _build_unknown_tag_error(entry, tag)
        resolved.append(entry if entry.tags == tuple(tags) else entry._replace(tags=tuple(tags)))
    if unknown_tags:
        names = escape_controls(", ".join(sorted(unknown_tags)))
        hint = "Their words may get any tag."
        log_warning(f"The model lacks the tags {names}. {hint}")
    return resolved


def _build_unknown_tag_error(entry: LexiconEntry, tag: str) -> InputError:
    problem = f"the model has no tag {quote_value(tag)} for {quote_value(entry.word)}"
    message = f"{problem}: see `tagger inspect`"
    if not entry.has_column_names:
        word_hint = "If it is part of the word, put a tab before the tags. " if entry.source else ""
        message += f". {word_hint}{format_lemma_hint(entry, tag)}"
    return InputError(message, entry.source, entry.line)


def _find_cooccurring_tags(counts: CooccurrenceCounts, column: Column) -> dict[str, list[str]]:
    """Map each tag of another part-of-speech column to its frequent values in `column`."""
    rows: dict[str, Counter[str]] = {}
    for combination, count in counts.items():
        values = dict(combination)
        for other_column in TAG_COLUMNS:
            if other_column != column and other_column in values and column in values:
                rows.setdefault(values[other_column], Counter())[values[column]] += count
    min_ratio = _MIN_COOCCURRENCE_RATIO if column in TAG_COLUMNS else 0
    return {
        other_tag: [tag for tag, count in row.items() if count >= min_ratio * max(row.values())]
        for other_tag, row in rows.items()
    }
