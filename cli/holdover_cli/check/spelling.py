"""Guesses what a word was meant to be."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

_DIGIT = re.compile(r"\d")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """`CAPACITY_BLOCK`, `capacity-block` and `CapacityBlock` are one word."""
    return re.sub(r"[-_\s]", "", word).lower()


def snake_case(word: str) -> str:
    return _WORD_BREAK.sub("_", word).lower()


def same_word(word: str, choices: Iterable[str]) -> str | None:
    return next((choice for choice in choices if fold(choice) == fold(word)), None)


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.85) -> str | None:
    by_folded = {fold(choice): choice for choice in sorted(choices)}
    folded = fold(word)[:200]
    if close := get_close_matches(folded, by_folded, n=1, cutoff=cutoff):
        return by_folded[close[0]]
    return next((choice for key, choice in by_folded.items() if _one_slip(folded, key)), None)


def beyond_doubt(word: str, choices: Iterable[str]) -> str | None:
    """The choice that differs only in case, or else the only one that is one slip away.

    Never with digits: a number that is one slip from another is simply another number.
    """
    choices = list(choices)
    if _DIGIT.search(word):
        return next((choice for choice in choices if choice.lower() == word.lower()), None)
    choices = [choice for choice in choices if not _DIGIT.search(choice)]
    slips = [choice for choice in choices if _one_slip(fold(word), fold(choice))]
    return same_word(word, choices) or (slips[0] if len(slips) == 1 else None)


def listed(words: Iterable[str], joint: str = "or") -> str:
    *most, last = (f"`{word}`" for word in words)
    return f"{', '.join(most)} {joint} {last}" if most else last


def _one_slip(word: str, right: str) -> bool:
    """A letter added, dropped or changed, or two swapped. Short words allow only the swap."""
    shorter = min(len(word), len(right))
    start = next((place for place in range(shorter) if word[place] != right[place]), shorter)
    word, rest = word[start:], right[start:]
    swapped = word == rest[1::-1] + rest[2:]
    return swapped or (len(right) > 4 and (word[1:] in (rest, rest[1:]) or word == rest[1:]))
