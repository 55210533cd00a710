"""The names that users give to accounts, studies and the like."""

import unicodedata

from core.errors import ChestrankError

LONGEST_NAME = 100


def clean_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= LONGEST_NAME or any(unicodedata.category(c) == "Cc" for c in name):
        raise ChestrankError(f"Enter a name of 1 to {LONGEST_NAME} printable characters.")
    return name
