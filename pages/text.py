"""Keeps users' text as text. Streamlit reads most strings as Markdown, and Plotly as HTML."""

import html
import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, emoji and icons are found after escapes are undone; an invisible joiner breaks them up.
_AUTOMATIC = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[<>-])(?=[=>-])", re.IGNORECASE)


def md(text: object) -> str:
    """For any label, option, message or caption."""
    return _PUNCTUATION.sub(r"\\\g<0>", _AUTOMATIC.sub("\u2060", " ".join(str(text).split())))


def plotly_text(text: object) -> str:
    return html.escape(str(text), quote=False).replace("%{", "%\u2060{")
