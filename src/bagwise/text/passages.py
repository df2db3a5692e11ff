"""Cutting a text into passages, and a passage into terms.

A saved vocabulary holds terms as they are made here, so these rules must not change.
"""

import re
import unicodedata

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Python's \w leaves out combining marks, which are the vowels of Indian scripts.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c)[0] == "M")
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_TERM = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}]){{2,}}")
_LONGEST_TERM = 40


def passage_spans(text: str, words: int, stride: int) -> list[tuple[int, int]]:
    """The character spans of windows of `words` words, up to the first that reaches the end."""
    spans = [word.span() for word in _WORD.finditer(text)]
    firsts = range(0, max(len(spans) - words, 0) + stride, stride)
    return [(spans[first][0], spans[min(first + words, len(spans)) - 1][1]) for first in firsts]


def terms(passage: str) -> list[str]:
    """Runs of two or more letters or digits, in lower case and in one Unicode spelling."""
    folded = unicodedata.normalize("NFKC", passage).casefold()
    return [term[:_LONGEST_TERM] for term in _TERM.findall(folded)]
