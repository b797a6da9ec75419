"""Formatting output for a terminal."""

import re
import zlib

from tagger.core.terminal import escape_controls

# Nouns, verbs, adjectives and adverbs have the same color in the UD, Penn and Chinese tag sets.
_TAG_COLORS = (
    ("PROPN|NNP|N[RST]$", "1;34"),
    ("NOUN|NN|N$", "34"),
    ("VERB|AUX|MD|V", "31"),
    ("ADJ|JJ|A$", "32"),
    ("ADV|RB|D$", "35"),
    ("PRON|PRP|WP|R$", "36"),
    (r"PUNCT|W$|\W", "2"),
)
_FALLBACK_COLORS = ("33", "93", "96", "95")


def escape_terminal_controls(text: str) -> str:
    """Escape control characters, except the tabs and line feeds that structure the output."""
    return re.sub(r"[^\t\n]+", lambda match: escape_controls(match[0]), text)


def add_tag_colors(text: str) -> str:
    """Add ANSI colors to the tags of `text`, which is in the `slash` format."""
    return re.sub(r"/([^/\s]+?)(\|[\d.]+)?(?!\S)", _format_colored_tag, text)


def _format_colored_tag(match: re.Match[str]) -> str:
    tag, confidence = match.groups()
    codes = (code for pattern, code in _TAG_COLORS if re.match(pattern, tag.upper()))
    code = next(codes, _FALLBACK_COLORS[zlib.crc32(tag.encode()) % len(_FALLBACK_COLORS)])
    suffix = _apply_color("2", confidence) if confidence else ""
    return _apply_color("2", "/") + _apply_color(code, tag) + suffix


def _apply_color(code: str, text: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m"
