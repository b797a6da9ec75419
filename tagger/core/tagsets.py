"""Comparing tag sets, and describing the tags of three common ones."""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
lazy import tomllib

# Corpora have a few invalid tags, but a tag set that only overlaps (Brown's) must not match.
_MIN_KNOWN_FRACTION = 0.8
MIN_FREQUENT_COUNT = 20  # A tag this frequent in one corpus is not absent from another by chance.
_MAX_MISSING_FRACTION = 0.5
_MAX_FREQUENT_MISSING_FRACTION = 0.1


@cache
def _load_tag_sets() -> list[dict[str, str]]:
    """Load the tag descriptions of UD, the Penn Treebank and the Chinese model."""
    return list(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).values())


def is_same_tag_set(first: Mapping[str, float], second: Mapping[str, float]) -> bool:
    """Test whether two corpora or models use the same tag set.

    A small corpus, or a model trained on one, lacks many tags of its tag set. So the tag sets
    differ only if each side has tags that the other lacks.

    Args:
        first: The count of each tag on one side. It is 0 for a tag that is allowed but unused.
        second: The counts on the other side.

    Returns:
        True if one known tag set contains both, or either side has few exclusive tags.
    """
    if any(first.keys() | second.keys() <= known.keys() for known in _load_tag_sets()):
        return True
    return not (_has_exclusive_tags(first, second) and _has_exclusive_tags(second, first))


def find_missing_tags(other_tags: Collection[str], counts: Mapping[str, float]) -> dict[str, float]:
    """Return the nonzero items of `counts` whose tags are not in `other_tags`."""
    return {tag: count for tag, count in counts.items() if count and tag not in other_tags}


def _has_exclusive_tags(counts: Mapping[str, float], other_tags: Collection[str]) -> bool:
    """Test whether the tags that are not in `other_tags` cover too many words of `counts`."""
    missing_counts = find_missing_tags(other_tags, counts).values()
    frequent_total = sum(count for count in missing_counts if count >= MIN_FREQUENT_COUNT)
    word_count = sum(counts.values())
    if sum(missing_counts) > _MAX_MISSING_FRACTION * word_count:
        return True
    return frequent_total > _MAX_FREQUENT_MISSING_FRACTION * word_count


def get_tag_descriptions(tags: Collection[str]) -> dict[str, str]:
    """Describe tags by the known tag set that contains the most of them.

    Args:
        tags: The tags of a corpus or model.

    Returns:
        The description of each tag that the tag set has. Empty if it has under 80% of `tags`.
    """
    matches = [{tag: known[tag] for tag in tags if tag in known} for known in _load_tag_sets()]
    best_match = max(matches, key=len)
    return best_match if len(best_match) >= _MIN_KNOWN_FRACTION * len(set(tags)) else {}
