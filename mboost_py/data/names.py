"""Names for what the package adds beside the user's own columns and terms."""

from collections.abc import Container


def unused_name(name: str, taken: Container[str]) -> str:
    """The name, with as many underscores after it as make it differ from those that are taken."""
    while name in taken:
        name += "_"
    return name
