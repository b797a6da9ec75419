"""The hyperparameters of estimation and decoding."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

from tagger.core.errors import UsageError

Smoothing = Literal["witten-bell", "add-k"]
SMOOTHINGS: tuple[Smoothing, ...] = ("witten-bell", "add-k")

_MIN_VALUE, _MAX_VALUE = 1e-12, 1e12  # Estimates overflow outside this range.
_FLAGS = ("joint_tags", "rescore")


@dataclass(frozen=True)
class Settings:
    """The hyperparameters of a model. Pass them to `train` as keyword arguments.

    The defaults were chosen jointly on the dev splits of seven treebanks. An integer must be from
    1 to 1e12 and a float from 1e-12 to 1e12, unless another range is given.

    Attributes:
        order: The number of preceding tags that a transition depends on: 1 or 2.
        smoothing: "witten-bell" or "add-k". Witten-Bell also scores unknown words by their
            spelling, and falls back on the other casings of a word.
        add_k: What add-k smoothing adds to each count. 0 gives plain relative frequencies.
        word_state_count: The minimum frequency at which a word gets its own states. With None,
            states are plain tags.
        backoff_weight: Witten-Bell's pseudo-count for each distinct outcome in the transitions.
            Above 64 tags, it grows with the square root of the number of tags.
        class_backoff_weight: The same, for the word-class factor of the emissions.
        guess_weight: The pseudo-count of the unknown-word model in P(tag | word).
        rare_count: The maximum frequency of the words that the unknown-word model is fitted to.
        max_candidates: The maximum number of candidate tags for a word, most probable first.
        candidate_ratio: The minimum ratio of a candidate's probability to that of the word's best
            candidate. It is at most 1.
        tags_per_candidate: Raises the candidate limit of a large tag set to
            `tag count // tags_per_candidate`. None keeps the limit at `max_candidates`, and is the
            default in a `train` call that passes `max_candidates`.
        smallest_score: Log ratios and unknown-word weights below this many nats are pruned, which
            keeps the tables small.
        beam: Paths more than this many nats below the best are pruned. None gives an exact search.
        temperature: The divisor of path scores in posteriors. It corrects for the overlap between
            the model's factors.
        max_word_classes: The maximum number of words with their own states, most frequent first.
        joint_tags: Whether UPOS and XPOS are decoded as one tag. That improves accuracy from about
            a million training words.
        added_weight: The weight of a sentence added by `base=` or `refine`, relative to one that
            the model already has.
        rescore: Whether a second pass chooses the tags of the words that the HMM is unsure of.
            Models with add-k smoothing, such as the textbook model, never have one.

    Raises:
        UsageError: A value has the wrong type or is out of range.
    """

    order: int = 2
    smoothing: Smoothing = "witten-bell"
    add_k: float = 0.1
    word_state_count: int | None = 8
    backoff_weight: float = 6.0
    class_backoff_weight: float = 6.0
    guess_weight: float = 0.7
    rare_count: int = 20
    max_candidates: int = 12
    candidate_ratio: float = 0.003
    tags_per_candidate: int | None = 40
    smallest_score: float = 0.1
    beam: float | None = 6.0
    temperature: float = 1.35
    max_word_classes: int = 5000
    joint_tags: bool = False
    added_weight: float = 1.0
    rescore: bool = True

    def __post_init__(self) -> None:
        if self.order not in (1, 2):
            raise UsageError(f"order must be 1 or 2, not {self.order!r}")
        if self.smoothing not in SMOOTHINGS:
            raise UsageError(f"smoothing must be {' or '.join(SMOOTHINGS)}, not {self.smoothing!r}")
        for name in _FLAGS:
            if not isinstance(value := getattr(self, name), bool):
                raise UsageError(f"{name} must be True or False, not {value!r}")
        for name, value in vars(self).items():
            is_unset = value is None and name in ("word_state_count", "tags_per_candidate", "beam")
            if not (is_unset or name in ("smoothing", *_FLAGS)):
                # Equal settings must be saved as the same bytes, whatever their numeric types.
                object.__setattr__(self, name, _convert_number(name, value))

    def derive_stage_settings(self, index: int) -> Settings:
        """Return the settings of the stage at `index`.

        A later stage has finer tags than the first, and few candidates. It is more accurate with
        more word states, less backoff, and more weight on the unknown-word model.
        """
        if index == 0 or not self.is_witten_bell:
            return self
        return replace(
            self,
            word_state_count=self.word_state_count and math.ceil(self.word_state_count * 3 / 8),
            backoff_weight=max(self.backoff_weight * 2 / 3, _MIN_VALUE),
            guess_weight=min(self.guess_weight * 2, _MAX_VALUE),
        )

    def get_candidate_limit(self, tag_count: int) -> int:
        """Return the maximum number of candidates for a word, in a stage with `tag_count` tags."""
        if not self.is_witten_bell:
            return tag_count
        scaled_limit = tag_count // self.tags_per_candidate if self.tags_per_candidate else 0
        return min(max(self.max_candidates, scaled_limit), tag_count)

    @property
    def is_witten_bell(self) -> bool:
        """Whether `smoothing` is "witten-bell"."""
        return self.smoothing == "witten-bell"

    @property
    def uses_rescorer(self) -> bool:
        """Whether `rescore` applies. Add-k smoothing has no short list of candidates to rescore."""
        return self.rescore and self.is_witten_bell

    @property
    def has_end_transition(self) -> bool:
        """Whether a path ends with a transition to the boundary. The add-k HMM has none."""
        return self.is_witten_bell

    @property
    def divides_by_prior(self) -> bool:
        """Whether words are scored by P(t | w), and the transitions include 1 / P(t)."""
        return self.is_witten_bell

    @property
    def positive_add_k(self) -> float:
        """`add_k` for decoding. 0 becomes 1e-100, so that every sentence has a path."""
        return self.add_k or 1e-100

    @property
    def is_textbook(self) -> bool:
        """Whether the model is exactly λ = (A, B, π)."""
        return self.order == 1 and not self.is_witten_bell and self.word_state_count is None


def _convert_number(name: str, value: Any) -> float:
    """Validate the setting `name`, and convert `value` to the type of its default."""
    is_integer = isinstance(getattr(Settings, name), int)
    minimum = 1 if is_integer else _MIN_VALUE
    maximum = 1 if name == "candidate_ratio" else _MAX_VALUE
    is_number = isinstance(value, Integral if is_integer else Real)
    if not (is_number and (minimum <= value <= maximum or (name == "add_k" and value == 0))):
        kind = "an integer" if is_integer else "a number"
        raise UsageError(f"{name} must be {kind} from {minimum:g} to {maximum:g}, not {value!r}")
    return int(value) if is_integer else float(value)


PRESETS = frozendict(
    default=Settings(),
    textbook=Settings(
        order=1, smoothing="add-k", word_state_count=None, beam=None, temperature=1.0, rescore=False
    ),
)
