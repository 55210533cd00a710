"""Who is looking at the page."""

import streamlit as st

from services.accounts import SIGN_IN_COOKIE, signed_in
from services.roles import Account, NotAllowedError


def current_account() -> Account:
    """Looked up on every run, so that a sign-out takes effect in every tab."""
    account = signed_in(st.context.cookies.get(SIGN_IN_COOKIE, ""))
    if account is None:
        raise NotAllowedError("You are signed out. Reload the page to sign in again.")
    return account
