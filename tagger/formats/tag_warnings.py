"""Likely mistakes in a corpus, judged from how often each tag occurs."""

from collections.abc import Mapping

from tagger.core.columns import UD_TAGS
from tagger.formats.tables.layout import is_bio_label

_MAX_TYPO_COUNT = 2
_MIN_COUNT_RATIO = 5  # The intended tag is at least this many times as frequent as its typo.
_SMALL_TAG_SET_SIZE = 100
_MAX_WARNINGS = 5


def find_tag_warnings(counts: Mapping[str, float]) -> list[str]:
    """Find likely annotation errors in one column of a corpus.

    Args:
        counts: The frequency of each tag.

    Returns:
        A message for each suspicious tag, or one message if the whole column looks wrong.
    """
    tags = sorted((tag for tag in counts if counts[tag]), key=lambda tag: (-counts[tag], tag))
    total = sum(counts.values())
    if len(tags) == 1:
        return [f"Every word has the tag {tags[0]!r}. Is that the right column?"]
    if len(tags) > _SMALL_TAG_SET_SIZE and len(tags) > total / 4:
        return [f"There are {len(tags):,} tags for {total:,.0f} words. Is that the right column?"]
    if sum(counts[tag] for tag in tags if is_bio_label(tag)) > 0.9 * total:
        return ["These look like chunk or entity labels. --tag-column picks another column."]

    is_ud = sum(counts[tag] for tag in tags if tag in UD_TAGS) > 0.95 * total
    most_frequent = {_normalize_tag(tag): tag for tag in reversed(tags)}
    warnings = []
    for tag in tags:
        intended, count = most_frequent[_normalize_tag(tag)], counts[tag]
        times = "once" if count == 1 else f"{count:,.0f} times"
        # In a positional tag set, case is significant: Slovak has both SSms1 and SSMs1.
        is_rare = count <= _MAX_TYPO_COUNT and len(tags) <= _SMALL_TAG_SET_SIZE * 5
        if intended != tag and (
            is_ud or (is_rare and counts[intended] >= _MIN_COUNT_RATIO * count)
        ):
            comparison = f"and {intended!r} {counts[intended]:,.0f} times"
            warnings.append(f"The tag {tag!r} occurs {times}, {comparison}. Is it a typo?")
        elif is_ud and tag not in UD_TAGS:
            warnings.append(f"The tag {tag!r} occurs {times} and, unlike the others, is not UD's.")
    if len(warnings) > _MAX_WARNINGS + 1:
        warnings[_MAX_WARNINGS:] = [f"There are {len(warnings) - _MAX_WARNINGS} more such tags."]
    return warnings


def _normalize_tag(tag: str) -> str:
    return tag.casefold().rstrip(".,;") or tag
