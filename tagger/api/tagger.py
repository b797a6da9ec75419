"""The `Tagger` class, and the function that loads it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any

lazy import pandas as pd

from tagger.api.large_inputs import prepare_for_input
from tagger.api.lexicons import LexiconSource, apply_lexicon, load_lexicon
from tagger.api.results import (
    NounChunk,
    Round,
    TaggedSentences,
    TaggedText,
    TaggedWords,
    Token,
    build_tokens,
    collect_noun_chunks,
)
from tagger.api.word_lists import (
    CHARS_PER_GROUP,
    Words,
    build_batch,
    convert_to_list,
    group_sentences,
    map_chunks,
)
from tagger.core.batch import Batch, Tagged, Tags, VocabularyCoverage
from tagger.core.columns import CHUNK, LEMMA, Column, parse_columns
from tagger.core.errors import UsageError
from tagger.core.parallel import Mapper, group_by_size, map_in_threads
from tagger.formats.options import DEFAULT_OPTIONS, ReadOptions
from tagger.models import locate_model
from tagger.pos.model import Decoding, Model
from tagger.pos.schema import ROUND_FIELDS
from tagger.pos.settings import Settings
from tagger.serialization.archive import Archive
from tagger.serialization.parts import ModelContents, load_part
from tagger.serialization.validation import UnsupportedModelError, add_filename_to_errors
from tagger.tokenization.tokenizer import Tokenizer
lazy from tagger.api.cards import get_source_names
lazy from tagger.api.explanation import Explanation, explain_batch
lazy from tagger.api.lemmatization import lemmatize_word
lazy from tagger.api.refinement import refine_model
lazy from tagger.api.text_queries import count_texts, search_texts
lazy from tagger.api.textbook import Parameters, estimate_parameters
lazy from tagger.formats.corpus import read_corpus
lazy from tagger.formats.untagged import read_untagged
lazy from tagger.pos.migrations import migrate_version_1
lazy from tagger.pos.training.fingerprints import estimate_overlap

__all__ = ["DEFAULT_OPTIONS", "Decoding", "Tagger", "load"]

type Texts = str | Iterable[str | None] | Mapping[Any, str | None]

_MAX_CACHED_LEMMAS = 100_000
_MIN_CHARS_PER_TASK, _MAX_CHARS_PER_TASK = 6_000, 50_000


def load(
    model: str | os.PathLike[str] = "en",
    lexicon: LexiconSource | None = None,
    *,
    rescore: bool = True,
) -> Tagger:
    """Load a model.

    The file is copied into memory, and each part is unpacked and validated on first use. So a
    later call may also raise `ModelError`.

    Args:
        model: A model file's path, the bundled "en" or "zh", or a downloaded language.
        lexicon: Words with their tags or lemmas, or headwords, as for `Tagger.with_lexicon`.
        rescore: If False, tag with the HMM alone, which is faster and less accurate.

    Returns:
        The tagger.

    Raises:
        ModelError: The model is missing, corrupt, too new or not a model file. If it is missing,
            the error is also a `LookupError`.
        InputError: `lexicon` is invalid.
    """
    archive, name = Archive.from_file(locate_model(model)), os.fspath(model)
    contents = ModelContents(archive.header, archive, filename=archive.filename)
    try:
        with add_filename_to_errors(archive.filename):
            if archive.version == 1:
                contents = migrate_version_1(contents)
            loaded = Model.from_contents(contents)
            tagger = Tagger(loaded if rescore else loaded.disable_rescoring(), name)
    except UnsupportedModelError as error:
        raise UnsupportedModelError(f"cannot load {name}: {error}") from None
    return tagger if lexicon is None else tagger.with_lexicon(lexicon)


class Tagger:
    """A trained model, from `load` or `train`. It is immutable, thread-safe and picklable.

    A method raises `UsageError` if `tags` names a column that the model lacks, or if `decode` is
    neither "viterbi" nor "posterior".

    Attributes:
        model: The stages and other internal parts.
        name: The model's name in messages.
    """

    def __init__(self, model: Model, name: str) -> None:
        self.model, self.name = model, name

    def __repr__(self) -> str:
        return f"<Tagger {self.name!r} for {', '.join(self.columns)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tagger, (self.model, self.name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tagger:
        return self  # It is immutable, and scikit-learn's `clone` deep-copies every parameter.

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that are predicted by default. "chunk" is predicted only on request."""
        return self.model.columns

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with."""
        return self.model.settings

    @property
    def card(self) -> frozendict[str, Any]:
        """The model's training data, licence and scores. It is read-only: see `with_card`."""
        return self.model.card

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer that splits running text into sentences and words."""
        if isinstance(self.model.tokenizer, Tokenizer):
            return self.model.tokenizer
        with add_filename_to_errors(self.model.source.filename):
            return Tokenizer.from_sections(self.model.source)

    @property
    def rounds(self) -> list[Round]:
        """The rounds of the last refinement, for the first stage. Round 0 is its initial model."""
        refinements = self.card.get("refinements")
        return [
            Round(**{field: entry.get(key) for key, field in ROUND_FIELDS.items()})
            for entry in (refinements[-1]["rounds"] if refinements else ())
            if entry["column"] in self.model.stages[0].columns
        ]

    def resolve_column(self, tags: str | None = None) -> Column:
        """Validate a `tags` argument that must name a single column.

        Args:
            tags: A column's name, in any case, or None for the first of `columns`.

        Returns:
            The column.

        Raises:
            UsageError: `tags` names several columns, or one that the model lacks.
        """
        if tags is None or tags in self.columns:
            return tags or self.columns[0]
        column, *other_columns = self.select_columns(tags)
        if other_columns:
            raise UsageError(f"tags must name one column here, not {tags!r}: see tag_text")
        return column

    def select_columns(self, tags: str | Iterable[str] | None = None) -> tuple[Column, ...]:
        """Validate a `tags` argument that may name several columns.

        Args:
            tags: Column names, such as "upos,lemma" or ["upos", "lemma"], or None for `columns`.

        Returns:
            The columns, in the order of `tags`.

        Raises:
            UsageError: `tags` names a column that the model lacks.
        """
        columns = self.columns if tags is None else parse_columns(tags)
        for column in columns:
            if column not in self.model.available_columns:
                hint = ": train it on a treebank that has trees" if column == CHUNK else ""
                available = ", ".join(self.model.available_columns)
                raise UsageError(f"{self.name} has no {column} tags, only {available}{hint}")
        return columns

    def tag_set(self, tags: str | None = None) -> tuple[str, ...]:
        """Return the tags that a column can have.

        Args:
            tags: The column. The default is the first of `columns`.

        Returns:
            The sorted tags. The tuple is empty for "lemma", since any word may be a lemma.
        """
        return self.model.get_tag_set(self.resolve_column(tags))

    def tag(
        self, words: Words, tags: str | None = None, decode: Decoding = "viterbi"
    ) -> TaggedWords:
        """Tag one tokenized sentence.

        Args:
            words: The sentence's words.
            tags: The column to predict. The default is the first of `columns`.
            decode: "viterbi" for the most probable tag sequence, or "posterior" for each word's
                most probable tag. A model with a rescorer always uses "posterior".

        Returns:
            A list of (word, tag) pairs.

        Raises:
            TypeError: `words` is a string, or has an item that is not one.
        """
        words, column = convert_to_list(words), self.resolve_column(tags)
        tagged = self.model.annotate(build_batch([words]), (column,), decode)
        return TaggedWords(zip(words, tagged.tags[column].strings(), strict=True))

    def tag_sents(
        self, sentences: Iterable[Words], tags: str | None = None, decode: Decoding = "viterbi"
    ) -> TaggedSentences:
        """Tag many tokenized sentences. This is much faster than calling `tag` for each.

        Args:
            sentences: The sentences, each an iterable of words.
            tags: The column to predict. The default is the first of `columns`.
            decode: "viterbi" or "posterior", as for `tag`.

        Returns:
            For each sentence, a list of (word, tag) pairs.

        Raises:
            TypeError: A sentence is a string, or a word is not.
        """
        column = self.resolve_column(tags)

        def tag_chunk(chunk: list[Sequence[str]]) -> list[list[tuple[str, str]]]:
            predicted_tags = self._predict_chunk(chunk, column, decode)
            return list(map(list, map(zip, chunk, predicted_tags, strict=True)))

        chunks = self._prepare_chunks(sentences, column, decode)
        return TaggedSentences(map_chunks(tag_chunk, chunks))

    def predict(
        self, sentences: Iterable[Words], tags: str | None = None, decode: Decoding = "viterbi"
    ) -> list[list[str]]:
        """Predict the tags of many tokenized sentences. This is the fastest way to tag words.

        Args:
            sentences: The sentences, each an iterable of words.
            tags: The column to predict. The default is the first of `columns`.
            decode: "viterbi" or "posterior", as for `tag`.

        Returns:
            For each sentence, a list of tags.

        Raises:
            TypeError: A sentence is a string, or a word is not.
        """
        column = self.resolve_column(tags)
        chunks = self._prepare_chunks(sentences, column, decode)
        return map_chunks(lambda chunk: self._predict_chunk(chunk, column, decode), chunks)

    def _prepare_chunks(
        self, sentences: Iterable[Words], column: Column, decode: Decoding
    ) -> list[list[Sequence[str]]]:
        """Group `sentences` for threads, and start the compiler if there are many."""
        chunks = group_sentences(sentences)
        if len(chunks) > 1:
            annotate = partial(self.annotate, columns=(column,), decode=decode)
            prepare_for_input((len(chunks) - 1) * CHARS_PER_GROUP, annotate)
        return chunks

    def _predict_chunk(
        self, sentences: list[Sequence[str]], column: Column, decode: Decoding
    ) -> list[list[str]]:
        tagged = self.model.annotate(build_batch(sentences), (column,), decode)
        return tagged.batch.by_sentence(tagged.tags[column].strings())

    def tag_text(
        self, text: str, tags: str | None = None, decode: Decoding = "viterbi", lines: bool = False
    ) -> TaggedText:
        """Split running text into sentences and tokens, and tag them.

        Args:
            text: The text.
            tags: The column for `Token.tag`. The default is the first of `columns`. A token has
                the other columns too.
            decode: "viterbi" or "posterior", as for `tag`.
            lines: Whether each line is one sentence.

        Returns:
            For each sentence, a list of `Token`s with offsets into `text`.

        Raises:
            TypeError: `text` is not a string.
        """
        if not isinstance(text, str):
            raise TypeError(f"tag_text takes a string, not {type(text).__name__}; see also `tag`")
        column, tokenizer = self.select_columns(tags)[0], self.tokenizer
        prepare_for_input(len(text), partial(self.annotate, decode=decode), tokenizer)

        def tag_span(span: tuple[int, int]) -> list[list[Token]]:
            tokenized = tokenizer.tokenize_text(text[span[0] : span[1]], lines)
            return build_tokens(self.model, tokenized, span[0], column, decode)

        # Chunks end only at a separator that always ends a sentence.
        separator = "\n" if lines else "\n\n"
        lengths = (len(paragraph) + len(separator) for paragraph in text.split(separator))
        chunk_size = min(max(len(text) // 8, _MIN_CHARS_PER_TASK), _MAX_CHARS_PER_TASK)
        offsets = accumulate(map(sum, group_by_size(lengths, int, chunk_size)), initial=0)
        return TaggedText(map_chunks(tag_span, list(pairwise(offsets))))

    def noun_chunks(self, text: str, lines: bool = False) -> list[NounChunk]:
        """Find the noun chunks of raw text: noun phrases without their postmodifiers.

        Args:
            text: The text.
            lines: Whether each line is one sentence.

        Returns:
            The chunks in order, each with its `text`, `start`, `end` and `tokens`.

        Raises:
            TypeError: `text` is not a string.
            UsageError: The model has no chunks, because its corpus had no dependency trees.
        """
        self.resolve_column(CHUNK)
        return collect_noun_chunks(text, self.tag_text(text, lines=lines))

    def search(
        self,
        pattern: str,
        texts: Texts,
        *,
        context: int = 10,
        tags: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Tag texts, and find a pattern of words and tags in them.

        Args:
            pattern: A CQL pattern, such as `[lemma="take"] []{0,3} [upos="NOUN"]`. Each match is
                the leftmost and longest within a sentence, and matches do not overlap.
            texts: A string, an iterable of strings, or a dict or a pandas Series of strings. A
                missing value is skipped, and a number is converted to a string.
            context: The maximum number of words on each side of a match, within its sentence.
            tags: Columns to report for each match, such as "upos,lemma".

        Returns:
            A DataFrame with one row per match. The columns are `label` (the text's key, index label
            or position), `left`, `match`, `right`, `start` and `end` (the offsets of the match in
            its text), and then those of `tags`, with the values of a match joined by spaces.

        Raises:
            UsageError: `pattern` is invalid, or names a column or a tag that the model lacks.
            TypeError: `texts` has a value that is not a text.
        """
        return search_texts(self, pattern, texts, context, tags)

    def count(
        self,
        texts: Texts,
        by: str | Iterable[str] = "word",
        *,
        pattern: str | None = None,
        against: Texts | None = None,
        ignore_case: bool = False,
    ) -> pd.DataFrame:
        """Tag texts, and list the frequencies of their words, or of a pattern's matches.

        Args:
            texts: The texts, as for `search`. They are read once, and need not fit in memory.
            by: What to count: "word" or any columns, such as "lemma,upos".
            pattern: If given, its matches are counted, each with its values joined by spaces.
            against: Reference texts. If given, the items of both are ranked by keyness.
            ignore_case: Whether to lowercase the words and lemmas that are counted.

        Returns:
            A DataFrame with the columns of `by`, `count`, `per_million` (words) and `texts` (the
            number that have the item), in descending order of count. `against` adds those three
            with the prefix `reference_`, `log_likelihood` and `log_ratio`. The order is then by
            `log_likelihood`, which is negative for an item that is typical of the reference. Ties
            are in code point order.

        Raises:
            UsageError: `by` or `pattern` is invalid, or names a column or a tag that the model
                lacks.
            InputError: `against` is given, and it or `texts` has no words.
            TypeError: `texts` or `against` has a value that is not a text.
        """
        return count_texts(self, texts, by, pattern, against, ignore_case)

    def probabilities(self, words: Words, tags: str | None = None) -> list[dict[str, float]]:
        """Compute P(tag | sentence) for each word of one tokenized sentence.

        Args:
            words: The sentence's words.
            tags: The column. The default is the first of `columns`. The probabilities of a later
                stage are conditional on the tags that the earlier stages chose.

        Returns:
            For each word, a dict from tag to probability, in descending order. Tags with
            probability 0 are omitted.

        Raises:
            TypeError: `words` is a string, or has an item that is not one.
            UsageError: `tags` is "lemma" or "chunk".
        """
        column = self.resolve_column(tags)
        stage, result = self.model.decode_column(build_batch([convert_to_list(words)]), column)
        assert result.posteriors is not None
        names = stage.project_tags(result.posteriors.tags, column).strings()
        marginals = stage.compute_marginals(result.posteriors, column).clip(max=1).tolist()
        distributions = []
        for start, end in pairwise(result.posteriors.bounds.tolist()):
            indices = sorted(range(start, end), key=marginals.__getitem__, reverse=True)
            distributions.append({names[i]: marginals[i] for i in indices if marginals[i]})
        return distributions

    def lemmatize(self, word: str, tag: str | None = None) -> str:
        """Return the lemma of one word. For the words of a sentence, `tag_text` is more accurate.

        Args:
            word: The word.
            tag: Its UPOS, its XPOS, or WordNet's "n", "v", "a" or "r". By default, the tag is
                predicted from the word alone.

        Returns:
            The lemma.

        Raises:
            TypeError: `word` or `tag` is not a string.
            UsageError: The model has no lemmas, or lacks `tag`.
        """
        if not isinstance(word, str) or not isinstance(tag, str | None):
            raise TypeError(f"word and tag must be strings, not {word!r:.60} and {tag!r:.60}")
        return self._lemmatize_cached(word, tag)

    @cached_property
    def _lemmatize_cached(self) -> Callable[[str, str | None], str]:
        self.resolve_column(LEMMA)
        return lru_cache(_MAX_CACHED_LEMMAS)(partial(lemmatize_word, self.model))

    def annotate(
        self,
        batch: Batch,
        columns: Sequence[Column] | None = None,
        decode: Decoding = "viterbi",
        confidence: bool = False,
    ) -> Tagged:
        """Tag a flat batch, without creating a Python object for each word.

        Args:
            batch: The words.
            columns: The columns to predict. The default is all of the model's.
            decode: "viterbi" or "posterior", as for `tag`.
            confidence: Whether to compute each tag's probability. Lemmas and chunks have none.

        Returns:
            The batch with its tags, and with their probabilities if `confidence` is set.
        """
        if columns is None or not set(columns).issubset(self.columns):
            columns = self.select_columns(columns)
        tagged = self.model.annotate(batch.to_kernel_layout(), columns, decode, confidence)
        tags, confidences = {column: tagged.tags[column] for column in columns}, tagged.confidence
        if confidences:
            confidences = {
                column: confidences[column] for column in columns if column in confidences
            }
        return Tagged(batch, tags, confidence=confidences)

    def get_vocabulary_coverage(self, batch: Batch, column: Column) -> VocabularyCoverage:
        """Look up words in the tagged training data.

        Args:
            batch: The words.
            column: One of `columns`.

        Returns:
            For each word, whether it is known, whether it is ambiguous, and its most frequent tag
            as a baseline. For "lemma", the baseline is the word itself.
        """
        if column in self.model.stage_by_column:
            return self.model.stage_by_column[column].get_vocabulary_coverage(batch, column)
        coverage = self.get_vocabulary_coverage(batch, self.columns[0])
        return coverage._replace(baseline=Tags.from_strings(batch.words()))

    def estimate_training_overlap(self, batch: Batch) -> float | None:
        """Estimate how much of a corpus the model was trained on, from a sample of hashes.

        Args:
            batch: The sentences.

        Returns:
            The fraction of the sentences that were in the training data, or None if none of
            them can be compared with the sample.
        """
        return estimate_overlap(load_part(self.model.fingerprints), batch)

    def with_lexicon(self, lexicon: LexiconSource) -> Tagger:
        """Return a tagger that applies a lexicon of tokens, allowed tags, lemmas or headwords.

        Args:
            lexicon: A lexicon file's path, a list of headwords, or a mapping. A word's value is
                its allowed UPOS or XPOS tags, as in `{"bank": ["NOUN", "VERB"]}`; a dict with a
                lemma, as in `{"saw": {"upos": "VERB", "lemma": "see"}}`, in which the tag is
                optional; or a list of such dicts. An entry replaces an earlier lexicon's entry for
                the same word. In a jieba dictionary, a word with a frequency is kept whole only
                where its context allows.

        Returns:
            A new tagger. `save` stores the lexicon with it.

        Raises:
            InputError: An entry is malformed, has a tag that the model lacks, or contradicts
                another entry's lemma; or a file has a column that a lexicon cannot use.
        """
        return Tagger(apply_lexicon(self.model, self.tokenizer, load_lexicon(lexicon)), self.name)

    def with_card(self, entries: Mapping[str, Any]) -> Tagger:
        """Return a tagger with `entries` added to its model card.

        Args:
            entries: The JSON values to add or replace. They are copied. "title" is a string, and
                "data", "licence" and "scores" are lists of strings.

        Returns:
            A new tagger with the same model.

        Raises:
            TypeError: JSON cannot represent a key or a value.
            UsageError: A standard key has a value of the wrong type, or `entries` is circular.
        """
        return Tagger(self.model.with_card({**self.card, **entries}), self.name)

    def refine(
        self,
        untagged: Any,
        dev: Any = None,
        *,
        iterations: int | None = None,
        classic: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        on_round: Callable[[Round], None] | None = None,
        progress: Callable[[int], object] | None = None,
        mapper: Mapper = map_in_threads,
    ) -> Tagger:
        """Re-estimate the part-of-speech stages from untagged text, with Baum-Welch.

        Args:
            untagged: A file's path, an iterable of texts, or an iterable of lists of words. It is
                read once, and need not fit in memory.
            dev: A tagged corpus, as for `train`. If given, the most accurate round is kept.
            iterations: The number of rounds. The default is 2, or 1 if most of the text's words
                are unknown; 5 with `dev`; and 10 with `classic` or for a lexicon-only model.
            classic: Whether the expected counts replace the tagged counts, as in the textbook
                algorithm, and are not added to them. That usually lowers accuracy.
            options: How to read `untagged`. Only its encoding applies to `dev`.
            on_round: Called with each `Round` as it ends.
            progress: Called with the number of words processed since its last call.
            mapper: A `map`-like function that distributes the E-step. The default uses threads.

        Returns:
            A new tagger. Its `rounds` has the result of each round.

        Raises:
            InputError: `untagged` has no words, or `dev` has another tag set.
            UsageError: `iterations` is not a positive integer.
        """
        dev_options = ReadOptions(encoding=options.encoding)
        model = refine_model(
            self.model,
            read_untagged(untagged, self.tokenizer, options),
            gold=[] if dev is None else list(read_corpus(dev, dev_options, "dev", columns=())),
            sources=get_source_names(untagged),
            iterations=iterations,
            classic=classic,
            on_round=on_round,
            progress=progress,
            mapper=mapper,
        )
        return Tagger(model, "the refined model")

    def explain(self, text: str | Words, tags: str | None = None) -> Explanation:
        """List each word's candidate tags, with their scores and posteriors.

        Args:
            text: Running text, or one sentence's words.
            tags: The column. The default is the first of `columns`.

        Returns:
            The explanation. It prints as a table, and `to_frame` converts it to a DataFrame.

        Raises:
            UsageError: `tags` is "lemma" or "chunk".
        """
        if isinstance(text, str):
            batch = self.tokenizer.tokenize_text(text).batch
        else:
            batch = build_batch([convert_to_list(text)])
        return explain_batch(self.model, batch, self.resolve_column(tags))

    def parameters(self, tags: str | None = None) -> Parameters:
        """Return π, A and B of a textbook model.

        Args:
            tags: The column. The default is the first of `columns`.

        Returns:
            `initial`, `transition` and `emission` as labelled pandas objects, and an `HMM` of them.

        Raises:
            UsageError: The column was not trained with `preset="textbook"`.
        """
        return estimate_parameters(self.model.stage_by_column.get(self.resolve_column(tags)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` reads.

        Args:
            path: The output file. An existing file is replaced atomically.

        Raises:
            ModelError: The model exceeds the size that can be loaded.
        """
        self.model.write_file(path)
