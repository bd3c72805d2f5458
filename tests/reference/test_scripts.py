"""Every recorded file has the script that records it."""

import re
from collections import Counter
from pathlib import Path

FOLDER = Path(__file__).parent
# A line that starts with case("name", cox_case("name" or value("name". A comment is no entry.
ENTRY = re.compile(r'^ *(?:\w+_)?(case|value)\(\s*"([^"]+)"', re.MULTILINE)


def scripted_files():
    """How often the scripts write each file."""
    scripts = [*FOLDER.glob("*.R"), *FOLDER.glob("*.py")]
    entries = [entry for script in scripts for entry in ENTRY.findall(script.read_text(encoding="utf-8"))]
    return Counter(f"{kind}s/{name}.json" for kind, name in entries)


def recorded_files():
    return {path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.json")}


def test_every_recorded_file_has_an_entry():
    assert recorded_files()
    assert recorded_files() - set(scripted_files()) == set()


def test_every_entry_has_its_file():
    assert set(scripted_files()) - recorded_files() == set()


def test_no_entry_overwrites_another():
    assert [name for name, count in scripted_files().items() if count > 1] == []
