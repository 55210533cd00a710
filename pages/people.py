"""The admin invites people, helps them back in, and revokes their access."""

import streamlit as st

from core.addresses import app_url
from pages.refusals import attempt, refusals_shown
from pages.session import current_account
from pages.text import md
from pages.widgets import one_page
from services import accounts, people
from services.names import LONGEST_NAME
from services.people import OpenLink, Person
from services.roles import Account, Role

_LINKS = "Open links"
_WHAT_THEY_DO = {
    Role.RADIOLOGIST: "Uploads and reads scans, which only they can see.",
    Role.EXPERT: "Says which criteria matter most. The answers order the leaderboard.",
}


def render() -> None:
    admin = current_account()
    st.title("People")
    _offer_invitation(admin)
    everyone, links = people.list_people(admin), people.list_links(admin)
    active = [person for person in everyone if not person.revoked_at]
    groups = {
        "Everyone": everyone,
        "Radiologists": [person for person in active if person.account.role is Role.RADIOLOGIST],
        "Experts": [person for person in active if person.account.role is Role.EXPERT],
        "Revoked": [person for person in everyone if person.revoked_at],
    }
    left, right = st.columns([3, 2], vertical_alignment="center")
    group = left.segmented_control(
        "Show", [*groups, _LINKS], default="Everyone", required=True, label_visibility="collapsed"
    )
    search = right.text_input(
        "Search", placeholder="Search by name", type="search", label_visibility="collapsed"
    ).casefold()
    if group == _LINKS:
        found = [link for link in links if search.strip() in link.purpose.casefold()]
        for link in one_page(found, f"{group} {search}"):
            _show_open_link(admin, link)
    else:
        named = [each for each in groups[group] if search.strip() in each.account.name.casefold()]
        for person in one_page(named, f"{group} {search}"):
            _show_person(admin, person)


def show_link(path: str) -> None:
    st.code(app_url(f"/{path}", st.context.headers["origin"]), language=None, wrap_lines=True)
    st.caption(f"Send it to one person. It works once, for {accounts.LINK_LIFE.days} days.")


def _offer_invitation(admin: Account) -> None:
    with st.container(border=True), refusals_shown():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            meant_for = st.text_input(
                "Whom to invite", max_chars=LONGEST_NAME, placeholder="Optional, for your own list"
            )
            chosen = [
                role
                for role, purpose in _WHAT_THEY_DO.items()
                if st.button(
                    f"Invite {'an' if role is Role.EXPERT else 'a'} {role}",
                    type="primary",
                    help=purpose,
                )
            ]
        for role in chosen:
            show_link(accounts.invite(admin, role, meant_for))


def _show_person(admin: Account, person: Person) -> None:
    account = person.account
    with st.container(key=f"person-{account.id}"), refusals_shown():
        name, state, actions = st.columns([3, 4, 3], vertical_alignment="center")
        name.markdown(md(account.name))
        state.caption(_state(person))
        buttons = actions.container(horizontal=True, gap="medium")
        if person.revoked_at:
            restore = attempt(people.restore, admin, account.id)
            buttons.button("Restore", f"restore-{account.id}", on_click=restore, type="tertiary")
            return
        reset = buttons.button("Reset password", f"reset-{account.id}", type="tertiary")
        if account.role is not Role.ADMIN:
            buttons.button(
                "Revoke",
                f"revoke-{account.id}",
                "Signs them out at once. Their studies and answers stay, and you can undo it.",
                on_click=attempt(people.revoke, admin, account.id),
                type="tertiary",
            )
        if reset:
            show_link(people.password_link(admin, account.id))


def _state(person: Person) -> str:
    facts = [person.account.role.capitalize()]
    if person.revoked_at:
        facts.append(f":orange[revoked on {person.revoked_at:%d %b %Y}]")
    elif person.signed_in_at:
        facts.append(f"last signed in on {person.signed_in_at:%d %b %Y}")
    return " · ".join(facts + ["single sign-on"] * person.has_single_sign_on)


def _show_open_link(admin: Account, link: OpenLink) -> None:
    purpose, expiry, action = st.columns([4, 3, 3], vertical_alignment="center")
    purpose.markdown(md(link.purpose))
    expiry.caption(f"Works until {link.expires_at:%d %b, %H:%M} UTC")
    withdraw = attempt(people.withdraw_link, admin, link.id)
    action.button("Withdraw", link.id, on_click=withdraw, type="tertiary")
