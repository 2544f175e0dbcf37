"""Long names, shortened so that they can still be told apart."""

import re
from collections.abc import Iterable, Sequence

# A hash counts as words of a dozen letters, and each ideograph as a word.
_WORD = re.compile(r"[\W_]{0,2}[^\W_\u2e80-\uffff]{1,12}(?:\.\d{1,12})?|.", re.DOTALL)


def text_width(text: str) -> int:
    """Give the columns that printable text takes in a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a long name that stands alone."""
    return distinct([text], most)[0]


def distinct(names: Sequence[str], most: int) -> list[str]:
    """Shorten names to `most` columns, such that those which differ still do.

    Each keeps the words in which it parts from the others, and then as much of its ends as fits.

    >>> distinct([f"runs/boosted-trees/depth{n}/predictions.csv" for n in (6, 12)], 24)
    ['runs/boosted…depth6…csv', 'runs/boosted…depth12…csv']
    """
    short = {name: name for name in names if text_width(name) <= most}
    if len(short) == len(unique := list(dict.fromkeys(names))):
        return list(names)
    forks, taken = _telling_words(unique), set(short)
    for at, name in enumerate(unique, 1):
        tag = ""
        while name not in short:
            # Where there is no room for every difference, a number stands in for them.
            if (text := _cut(name, forks[name], most - len(tag)) + tag) not in taken:
                short[name] = text
                taken.add(text)
            tag = f"{tag}'" if tag else f"#{at}"
    return [short[name] for name in names]


def _telling_words(names: list[str]) -> dict[str, list[int]]:
    """Give the words that set each name apart and, if they are few, all that some name lacks."""
    words = {name: tuple(_WORD.findall(name)) for name in names}
    shared, forks = set.intersection(*map(set, words.values())), _forks(list(words.values()))
    for name, own in words.items():
        if len(varying := [at for at, word in enumerate(own) if word not in shared]) <= 3:
            forks[name] += varying
    return forks


def _forks(names: list[tuple[str, ...]]) -> dict[str, list[int]]:
    """Give the words at which each name's path branches in a trie of them all, deepest first."""
    forks: dict[str, list[int]] = {"".join(words): [] for words in names}
    groups = [names]
    while groups:
        group, branches = groups.pop(), dict[tuple[str, ...], list[tuple[str, ...]]]()
        if len(group) > 1:
            first, last = min(group), max(group)
            at = next((at for at, word in enumerate(first) if word != last[at]), len(first))
            for words in group:
                forks["".join(words)].insert(0, min(at, len(words) - 1))
                branches.setdefault(words[at : at + 1], []).append(words)
            groups += branches.values()
    return forks


def _cut(name: str, forks: list[int], most: int) -> str:
    words = [range(*word.span()) for word in _WORD.finditer(name)]
    kept: set[int] = set()

    def keep(places: range) -> bool:
        if fits := text_width(_with_gaps(name, kept.union(places))) <= most:
            kept.update(places)
        return fits

    def grow(pieces: list[range]) -> None:
        """Add pieces from both ends, two from the start for each from the end, while they fit."""
        start, end = iter(pieces), reversed(pieces)
        growing = [start, end, start]
        while growing:
            side = growing.pop(0)
            if (piece := next(side, None)) and keep(piece):
                growing.append(side)
            else:
                growing = [other for other in growing if other is not side]

    for at in forks[:most]:
        if not keep(words[at]):
            keep(words[at][-2:])
    # With the word before it, a bare number means something.
    for at in forks[:most]:
        if at and len(words[at]) <= 4:
            keep(words[at - 1])
    grow(words)
    if 3 * text_width(_with_gaps(name, kept)) < 2 * most:
        grow([range(at, at + 1) for at in range(len(name))])
    return _with_gaps(name, kept)


def _with_gaps(name: str, kept: Iterable[int]) -> str:
    text, last = "", -1
    for at in (*sorted(kept), len(name)):
        letter = name[at : at + 1]
        text += name[last + 1 : at] + letter if at - last <= 2 else "\0" + letter
        last = at
    # The mark of a gap stands for the separators after it too.
    return re.sub("\0[ _/.,]*", "…", text)


def in_lines(text: str, width: int) -> list[str]:
    """Break a name into as few lines as hold it, between words where that takes no more.

    >>> in_lines("gradient_boosting_depth6", 20)
    ['gradient_boosting_', 'depth6']
    """
    lines, left = [], -(-text_width(text) // width)
    while text_width(text) > width:
        left -= 1
        last = max(at for at in range(min(len(text), 2 * width)) if text_width(text[:at]) <= width)
        breaks = (at for at in range(last, 0, -1) if text[at - 1] in " _-/…,:")
        cut = next((at for at in breaks if text_width(text[at:]) <= left * width), last)
        lines.append(text[:cut])
        text = text[cut:]
    return [*lines, text]
