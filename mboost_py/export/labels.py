"""How the exports match text with a label, up to surrounding spaces and letter case."""

from collections import Counter

from .graph import ReadLabel

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that str.strip removes


def plain(text: str) -> str:
    """The text without surrounding spaces, in lower case, and with one form of sigma."""
    return text.strip().lower().replace("ς", "σ")


def plain_positions(node: ReadLabel) -> dict[str, int]:
    """The position of each label by its synonyms, and by its plain text unless another label has the same."""
    texts = [plain(label) for label in node.labels]
    counts = Counter(texts)
    return {text: position for position, text in enumerate(texts) if counts[text] == 1} | dict(node.synonyms)


def other_cases(node: ReadLabel) -> dict[str, str]:
    """The letters that may stand for those of the labels and their synonyms, each with its plain form."""
    texts = [*node.labels, *dict(node.synonyms)]
    letters = {form for letter in set("".join(texts)) for form in (letter, letter.upper(), letter.title())}
    letters |= {"ς"} if "Σ" in letters else set()
    return {letter: plain(letter) for letter in sorted(letters) if len(letter) == 1 and plain(letter) not in letter}
