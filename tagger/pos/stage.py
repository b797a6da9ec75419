"""One stage of a model: an HMM whose tags are the values of one column, or of several jointly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import NO_TAG, Batch, Tags, VocabularyCoverage
from tagger.core.columns import Column
from tagger.core.jit import as_unsigned, kernel
from tagger.pos.counts import Counts, split_tags
from tagger.pos.decoding.decoder import Decoder
from tagger.pos.decoding.forward_backward import LatticePosteriors
from tagger.pos.decoding.lattice import Lattice
from tagger.pos.rescoring.contexts import FirstPass
from tagger.pos.rescoring.rescorer import Rescorer
from tagger.pos.schema import Lexicons, decode_counts, decode_tables, encode_record
from tagger.pos.settings import Settings
from tagger.pos.states import GENERIC_CLASS_COUNT
from tagger.pos.tables import StageTables
from tagger.pos.unknown_words import UnknownWordWeights
from tagger.serialization.parts import Part, StoredPart, encode_part, get_filename, load_part
from tagger.serialization.validation import Section, Sections, add_filename_to_errors, require
lazy from tagger.pos.estimation.table_estimator import estimate_tables


@dataclass(frozen=True, eq=False, repr=False)
class Stage:
    """One HMM. A stored part is read, and the decoder is built, on first use.

    Attributes:
        columns: The columns whose values make up each tag.
        settings: The settings of this stage.
        lexicons: For each column, the allowed tags of the user's words.
        tables_part: The tables for decoding. `tables` loads them.
        counts_part: The counts that the tables were estimated from. `load_counts` loads them.
        filename: The name of the stage's model file, for error messages.
    """

    columns: tuple[Column, ...]
    settings: Settings
    lexicons: Lexicons | None
    tables_part: Part[StageTables]
    counts_part: Part[Counts]
    filename: str | None = None

    @classmethod
    def from_counts(
        cls,
        columns: tuple[Column, ...],
        counts: Counts,
        settings: Settings,
        lexicons: Lexicons | None = None,
        weights: UnknownWordWeights | None = None,
    ) -> Stage:
        """Estimate a stage from `counts`.

        `weights`, if given, is an unknown-word model that was fitted to the same tagged counts.
        The other arguments are the stage's attributes.
        """
        return cls(columns, settings, lexicons, estimate_tables(counts, settings, weights), counts)

    @classmethod
    def from_sections(
        cls,
        columns: tuple[Column, ...],
        sections: Sections,
        settings: Settings,
        lexicons: Lexicons | None = None,
    ) -> Stage:
        """Create a stage that reads its tables and its counts from `sections` on demand."""
        name = "+".join(columns)
        tables = StoredPart(sections, name, decode_tables)
        counts = StoredPart(sections, f"{name} counts", decode_counts)
        return cls(columns, settings, lexicons, tables, counts, get_filename(sections))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the counts, which a worker that only decodes does not need."""
        sections = {self.name: encode_record(self.tables)}
        return Stage.from_sections, (self.columns, sections, self.settings, self.lexicons)

    @cached_property
    def name(self) -> str:
        """The name of the stage's section, such as "upos+feats"."""
        return "+".join(self.columns)

    def to_sections(self) -> dict[str, Section]:
        """Encode the tables and the counts for a model file."""
        return {
            self.name: encode_part(self.tables_part, encode_record),
            f"{self.name} counts": encode_part(self.counts_part, encode_record),
        }

    def load_counts(self) -> Counts:
        """Load the counts. They are not cached, because only training needs them."""
        counts = load_part(self.counts_part)
        has_same_tags = list(counts.tags) == self.tables.tags
        self._require(has_same_tags, f"{self.name} counts/tags differs from {self.name}/tags")
        return counts

    @cached_property
    def tables(self) -> StageTables:
        """The tables for decoding."""
        return load_part(self.tables_part)

    @cached_property
    def values_by_column(self) -> dict[Column, Tags]:
        """For each column, its value in each of the stage's tags: `ids` is indexed by tag id."""
        values = split_tags(self.tables.tags)
        has_all_columns = len(values) == len(self.columns)
        self._require(has_all_columns, f"{self.name}/tags needs a value per column")
        return dict(zip(self.columns, values, strict=True))

    @cached_property
    def decoder(self) -> Decoder:
        """The decoder, with the lexicons applied."""
        return Decoder(self.tables, self.settings, self._resolve_lexicon_tags())

    def project_tags(self, tags: NDArray[np.int32], column: Column) -> Tags:
        """Return the values in `column` of `tags`, which are ids of this stage's tags."""
        values = self.values_by_column[column]
        return Tags(values.names, tags if len(self.columns) == 1 else values.ids.take(tags))

    def get_tag_priors(self, column: Column) -> dict[str, float]:
        """Return the prior probability of each value of `column`."""
        names, ids = self.values_by_column[column]
        return dict(zip(names, np.bincount(ids, self.tables.tag_priors[:-1]).tolist(), strict=True))

    def compute_marginals(
        self, posteriors: LatticePosteriors, column: Column
    ) -> NDArray[np.float64]:
        """Return, for each candidate, the posterior of its value in `column`.

        That is the sum over the word's candidates whose tags have the same value.
        """
        if len(self.columns) == 1:
            return posteriors.probabilities
        marginals = np.empty(len(posteriors.tags))
        value_ids = self.project_tags(posteriors.tags, column).ids
        _sum_by_value.select_implementation(len(marginals))(posteriors, value_ids, marginals)
        return marginals

    def build_first_pass(
        self, batch: Batch, lattice: Lattice, posteriors: LatticePosteriors, rescorer: Rescorer
    ) -> FirstPass:
        """Collect what `rescorer` reads of this stage's `lattice` and `posteriors`.

        `batch` must be normalized, as by `Decoder.look_up_words`.
        """
        generic_state_count = GENERIC_CLASS_COUNT * (len(self.tables.tags) + 1)
        best_tags = posteriors.tags.take(posteriors.argmax_indices)
        return FirstPass(
            batch,
            self.decoder.index,
            lattice,
            posteriors,
            best_tags,
            rescorer.properties.roles.take(best_tags),
            rescorer.properties,
            generic_state_count,
        )

    def get_vocabulary_coverage(self, batch: Batch, column: Column) -> VocabularyCoverage:
        """Look up the words of `batch` in the data that was tagged with `column`."""
        emissions, keys = self.tables.emissions, self.decoder.compute_keys(batch)
        column_index = self.columns.index(column)
        known_keys = emissions.keys[: emissions.cased_count]
        word_ids = np.searchsorted(known_keys, keys).clip(max=len(known_keys) - 1)
        tag_ids = emissions.most_frequent_tags[column_index, word_ids]
        known = (known_keys[word_ids] == keys) & (tag_ids != NO_TAG)
        baseline = np.where(known, tag_ids, self.tables.tag_priors[:-1].argmax()).astype(np.int32)
        ambiguous = known & emissions.is_ambiguous[column_index, word_ids]
        return VocabularyCoverage(known, ambiguous, self.project_tags(baseline, column))

    def _require(self, condition: object, message: str) -> None:
        with add_filename_to_errors(self.filename):
            require(condition, message)

    def _resolve_lexicon_tags(self) -> dict[str, set[int]]:
        """For each lexicon word, find the tags that match its entry in the most columns."""
        if not self.lexicons or not self.lexicons.keys() >= set(self.columns):
            return {}
        lexicons = [self.lexicons[column] for column in self.columns]
        tags_by_entry: dict[tuple[tuple[str, ...], ...], set[int]] = {}
        tags_by_word = {}
        for word in dict.fromkeys(word for lexicon in lexicons for word in lexicon):
            entry = tuple(tuple(lexicon.get(word, ())) for lexicon in lexicons)
            if entry not in tags_by_entry:
                matches = np.zeros(len(self.tables.tags), int)
                for values, allowed_values in zip(
                    self.values_by_column.values(), entry, strict=True
                ):
                    matches += np.isin(values.names, allowed_values)[values.ids]
                self._require(matches.any(), f"lexicons/json has no {self.name} tag for {word!r}")
                tags_by_entry[entry] = set(np.flatnonzero(matches == matches.max()).tolist())
            tags_by_word[word] = tags_by_entry[entry]
        return tags_by_word


@kernel(cost=1.0)
def _sum_by_value(
    posteriors: LatticePosteriors, value_ids: NDArray[np.int32], marginals: NDArray[np.float64]
) -> None:
    for word in range(len(posteriors.bounds) - 1):
        start, end = as_unsigned(posteriors.bounds[word]), posteriors.bounds[word + 1]
        for index in range(start, end):
            marginals[index] = 0.0
            for other_index in range(start, end):
                if value_ids[other_index] == value_ids[index]:
                    marginals[index] += posteriors.probabilities[other_index]
