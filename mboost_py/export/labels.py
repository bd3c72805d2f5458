"""How the exports match text that differs from a label only in surrounding spaces or letter case."""

from collections import Counter
from collections.abc import Iterable, Sequence

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that str.strip removes


def plain(text: str) -> str:
    """The text without surrounding spaces, in lower case, and with one form of sigma."""
    return text.strip().lower().replace("ς", "σ")


def plain_positions(labels: Sequence[str]) -> dict[str, int]:
    """The position of each label by its plain text, unless another label has the same."""
    texts = [plain(label) for label in labels]
    counts = Counter(texts)
    return {text: position for position, text in enumerate(texts) if counts[text] == 1}


def other_cases(labels: Iterable[str]) -> dict[str, str]:
    """The letters that may stand for those of the labels, each with its plain form."""
    letters = {form for letter in set("".join(labels)) for form in (letter, letter.upper(), letter.title())}
    letters |= {"ς"} if "Σ" in letters else set()
    return {letter: plain(letter) for letter in sorted(letters) if len(letter) == 1 and plain(letter) not in letter}
