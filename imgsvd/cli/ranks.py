"""Ranks and shares, as people type them."""

import re
from collections.abc import Iterable

from imgsvd.errors import UsageError
from imgsvd.linalg.rank import Rank

_LONGEST_RANGE = 20_000  # no image within the pixel limit has more ranks
_RANGE = re.compile(r"(\d{1,9})(?::(\d{1,9})(?::(\d{1,9}))?)?")


def parse_ranks(*texts: str) -> list[Rank]:
    """Read each -k: numbers, ranges such as 10:100:10 (both ends included) and `full`, between commas or spaces.

    `linalg.rank.resolve_ranks` then fits them to an image.
    """
    ranks: list[Rank] = []
    for text in texts:
        for word in text.replace(",", " ").split() or [text]:
            ranks += ["full"] if word.lower() == "full" else _parse_range(word)
    return ranks


def parse_shares(texts: Iterable[str], option: str) -> list[float]:
    """Read each use of an option that takes shares between commas."""
    return [parse_share(word, option) for text in texts for word in text.split(",")]


def parse_share(text: str, option: str) -> float:
    """Read 99%, or the same as 99 or 0.99, as a share above 0 and at most 1."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        number = 0
    share = round(number / 100, 15) if "%" in text or number > 1 else number
    if not 0 < share <= 1:
        raise UsageError(f"{option} takes a share above 0% and up to 100%, such as 99%, not {text!r}")
    return share


def parse_numbers(texts: Iterable[str], option: str) -> list[float]:
    """Read each use of an option that takes numbers between commas."""
    try:
        return [float(word) for text in texts for word in text.split(",")]
    except ValueError:
        raise UsageError(f"{option} takes numbers between commas, such as 20,30, not {','.join(texts)!r}") from None


def _parse_range(word: str) -> list[Rank]:
    match = _RANGE.fullmatch(word)
    if not match:
        raise UsageError(f"-k takes whole numbers, ranges or 'full', as in 1,20,40 or 10:100:10, not {word!r}")
    first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
    if first < 1:
        raise UsageError(f"-k {word}: ranks start at 1")
    if last < first or step < 1:
        raise UsageError(f"-k {word}: a range is FIRST:LAST:STEP and must rise, as in 10:100:10")
    ranks = range(first, last + 1, step)
    if len(ranks) > _LONGEST_RANGE:
        raise UsageError(f"-k {word}: that is more ranks than any image has; give a larger step")
    return list(ranks)
