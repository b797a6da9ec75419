"""The scores and posteriors of each word's candidate tags."""

import math
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import NamedTuple
lazy from textwrap import fill

import numpy as np
lazy import pandas as pd

from tagger.core.batch import Batch
from tagger.core.columns import Column
from tagger.core.terminal import format_table
from tagger.pos.model import Model
from tagger.pos.scores import NAT, get_score, get_span_size, get_span_start, get_tag
from tagger.pos.stage import Stage
from tagger.pos.transitions import score_transition

_MAX_CANDIDATES = 8
_HEADINGS = ("Word", "Tag", "A into", "B", "A onward", "Total", "Rescorer", "Posterior")
_NOTE = (
    "Scores are natural logs, with the other words keeping their chosen tags (*). A into: the "
    "transition from the tags before. B: the word's emission. A onward: the transitions after it. "
    "The posterior sums over all paths. Rescorer: its change, in percentage points. "
    "'dropped' means that the tag was pruned as too improbable."
)


class ScoredCandidate(NamedTuple):
    """A candidate tag of one word. The field names are the columns of `Explanation.to_frame`.

    The score of a probability of zero, which needs `add_k=0`, is `-inf`.

    Attributes:
        sentence: The sentence's index.
        position: The word's index in the sentence.
        word: The word.
        guessed: Whether the word is unknown, and was scored by its spelling.
        tag: The candidate tag.
        chosen: Whether the model chose this tag.
        into: The natural-log score of the transition from the preceding chosen tags.
        emission: The natural-log score of the emission.
        onward: The natural-log score of the later transitions that depend on this tag.
        posterior: P(tag | sentence). It is exactly 0 if the tag was pruned.
        rescorer: How much the second pass added to the HMM's posterior, from -1 to 1.
    """

    sentence: int
    position: int
    word: str
    guessed: bool
    tag: str
    chosen: bool
    into: float
    emission: float
    onward: float
    posterior: float
    rescorer: float

    @property
    def total(self) -> float:
        """The sum of the three scores."""
        return self.into + self.emission + self.onward


@dataclass(frozen=True)
class Explanation:
    """The result of `Tagger.explain`, which prints as a table.

    Attributes:
        candidates: Each word's candidates: the chosen one, then the others by descending total.
    """

    candidates: list[ScoredCandidate]

    def to_frame(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each candidate: its fields and its total."""
        frame = pd.DataFrame(self.candidates, columns=list(ScoredCandidate._fields))
        return frame.assign(total=[candidate.total for candidate in self.candidates])

    def _format_rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [_HEADINGS]
        for candidate in self.candidates:
            word = candidate.word + (" (guessed)" if candidate.guessed else "")
            labels = (word, f"{candidate.tag} *") if candidate.chosen else ("", candidate.tag)
            scores = candidate.into, candidate.emission, candidate.onward, candidate.total
            is_pruned = not candidate.posterior and candidate.total > -math.inf
            posterior = "dropped" if is_pruned else f"{100 * candidate.posterior:.2f}%"
            change = f"{100 * candidate.rescorer:+.2f}" if candidate.rescorer else ""
            rows.append((*labels, *[f"{score:.2f}" for score in scores], change, posterior))
        return rows

    def __repr__(self) -> str:
        table = format_table(self._format_rows(), right_aligned=range(2, len(_HEADINGS)))
        return f"{table}\n\n{fill(_NOTE, 80)}"

    def _repr_html_(self) -> str:
        body = ""
        for index, row in enumerate(self._format_rows()):
            element = "td" if index else "th"
            style = ' style="font-weight:bold;border-top:1px solid #8888"' if row[0] else ""
            cells = "".join(f"<{element}>{escape(cell)}</{element}>" for cell in row)
            body += f"<tr{style}>{cells}</tr>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table><small>{_NOTE}</small>'


def explain_batch(model: Model, batch: Batch, column: Column) -> Explanation:
    """Score the candidates in `column` of each word of `batch`, with the other words' tags fixed.

    If several of a stage's tags have the same value in `column`, as VERB+VB and VERB+VBP do, only
    the best is listed.
    """
    stage, (lattice, _, posteriors, chosen) = model.decode_column(batch, column)
    assert posteriors is not None
    assert chosen is not None
    words, tag_names = batch.words(), stage.values_by_column[column].strings()
    marginals = stage.compute_marginals(posteriors, column)
    changes = marginals - stage.compute_marginals(stage.decoder.compute_posteriors(lattice), column)
    unconstrained_spans = stage.decoder.build_lattice(batch).spans
    is_unknown = get_span_start(unconstrained_spans) >= stage.decoder.known_candidate_count
    starts, boundary = get_span_start(lattice.spans), int(lattice.pool[0])
    best_path = lattice.pool[starts + chosen - posteriors.bounds[:-1]].tolist()
    end_boundary = [boundary] if stage.tables.transitions.has_end else []

    rows = []
    for sentence, (start, end) in enumerate(pairwise(batch.sentences.tolist())):
        path = [boundary, boundary, *best_path[start:end], *end_boundary]
        for position, index in enumerate(range(start, end)):
            size = get_span_size(lattice.spans[index])
            candidates = lattice.pool[starts[index] : starts[index] + size].tolist()
            before, after = path[position : position + 2], path[position + 3 : position + 5]
            location = sentence, position, words[index], bool(is_unknown[index])
            word_rows = []
            for offset, candidate in enumerate(candidates, posteriors.bounds[index]):
                tag, is_chosen = tag_names[get_tag(candidate)], candidate == best_path[index]
                scores = _compute_scores(stage, [*before, candidate, *after], candidates)
                posterior = float(marginals[offset]), float(changes[offset])
                word_rows.append(ScoredCandidate(*location, tag, is_chosen, *scores, *posterior))
            best_by_tag: dict[str, ScoredCandidate] = {}
            word_rows.sort(key=lambda row: (not row.chosen, -row.total, -row.posterior))
            for row in word_rows:
                best_by_tag.setdefault(row.tag, row)
            rows += list(best_by_tag.values())[:_MAX_CANDIDATES]
    return Explanation(rows)


def _compute_scores(
    stage: Stage, path: list[int], candidates: list[int]
) -> tuple[float, float, float]:
    """Return `into`, `emission` and `onward` for `path[2]`, one of a word's `candidates`."""
    transitions = [
        score_transition(stage.tables.transitions, *path[index : index + 3]) / NAT
        for index in range(len(path) - 2)
    ]
    emission = get_score(path[2]) / NAT
    if stage.settings.divides_by_prior:
        # The tables store B's division by P(t) in the transitions. Move it back to B.
        log_priors = np.log(stage.tables.tag_priors[list(map(get_tag, path[2:]))])
        transitions = list(np.add(transitions, log_priors))
        log_total = np.logaddexp.reduce([get_score(candidate) / NAT for candidate in candidates])
        emission -= log_total + log_priors[0]
    elif stage.settings.add_k == 0:
        # The decoder replaces a count of 0 by `positive_add_k`. The threshold is half of its log,
        # because word states raise that factor to powers as low as 0.65.
        threshold = math.log(stage.settings.positive_add_k) / 2
        transitions = [score if score > threshold else -math.inf for score in transitions]
        emission = emission if emission > threshold else -math.inf
    onward = sum(transitions[1 : 1 + stage.settings.order])
    return float(transitions[0]), float(emission), float(onward)
