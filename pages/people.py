"""The admin invites people, and helps them back in."""

import streamlit as st

from core.addresses import app_url
from pages.session import current_account
from pages.text import md
from services import accounts
from services.roles import Account, Role

_WHAT_THEY_DO = {
    Role.RADIOLOGIST: "Uploads and reads scans, which only they can see.",
    Role.EXPERT: "Says which criteria matter most. The answers order the leaderboard.",
}


def render() -> None:
    admin = current_account()
    st.title("People")
    for column, (role, purpose) in zip(st.columns(2), _WHAT_THEY_DO.items(), strict=True):
        with column.container(border=True):
            article = "an" if role is Role.EXPERT else "a"
            invited = st.button(f"Invite {article} {role}", type="primary")
            st.caption(purpose)
            if invited:
                show_link(accounts.invite(admin, role))
    for account in accounts.list_accounts(admin):
        _show_account(admin, account)


def show_link(path: str) -> None:
    st.code(app_url(f"/{path}", st.context.headers["origin"]), language=None, wrap_lines=True)
    st.caption(f"Send it to one person. It works once, for {accounts.LINK_LIFE.days} days.")


def _show_account(admin: Account, account: Account) -> None:
    name, role, action = st.columns([2, 1, 2], vertical_alignment="center")
    name.markdown(md(account.name))
    role.caption(account.role)
    if action.button("Link to set a new password", key=f"reset-{account.id}", type="tertiary"):
        show_link(accounts.password_link(admin, account))
