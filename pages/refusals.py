"""Shows the faults that a user can mend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from core.errors import ChestrankError
from pages.text import md


@contextmanager
def refusals_shown() -> Iterator[None]:
    """Shows a refusal in place, and keeps it out of the log: it may quote a patient's id."""
    try:
        yield
    except ChestrankError as error:
        st.error(md(error))


def attempt(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """A button's callback, whose refusal is shown and leaves the screen standing."""

    def callback() -> None:
        try:
            action(*arguments)
        except ChestrankError as error:
            st.toast(md(error), icon=":material/error:", duration="long")

    return callback
