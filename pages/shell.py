"""The frame around every screen: navigation by role, the notice and signing out."""

import streamlit as st

from core.addresses import app_path
from core.assets import ASSETS
from pages import people, read, trail, worklist
from pages.cohorts import screen as cohorts
from pages.leaderboard import screen as leaderboard
from pages.pacs import connection as pacs_connection
from pages.pacs import screen as pacs
from pages.panel import screen as panel
from pages.refusals import refusals_shown
from pages.results import screen as results
from pages.runs import screen as runs
from pages.session import current_account
from pages.techniques import screen as techniques
from pages.text import md
from pages.weigh import screen as weigh
from services.roles import Role
from services.single_sign_on import may_connect

# Under their headings, of which only the admin sees any. A role's first screen is its home, and
# None is for everyone.
_MENU = {
    "": (
        (read.render, "Read a scan", "read", "radiology", Role.RADIOLOGIST),
        (pacs.render, "Find in PACS", "pacs", "manage_search", Role.RADIOLOGIST),
        (worklist.render, "Worklist", "worklist", "list_alt", Role.RADIOLOGIST),
        (weigh.render, "Weigh criteria", "weigh", "balance", Role.EXPERT),
        (leaderboard.render, "Leaderboard", "leaderboard", "leaderboard", None),
    ),
    "Evaluate": (
        (cohorts.render, "Cohorts", "cohorts", "photo_library", Role.ADMIN),
        (techniques.render, "Techniques", "techniques", "network_intelligence", Role.ADMIN),
        (runs.render, "Runs", "runs", "play_circle", Role.ADMIN),
        (results.render, "Add results", "results", "upload", Role.ADMIN),
        (panel.render, "Panel", "panel", "groups", Role.ADMIN),
    ),
    "Manage": (
        (people.render, "People", "people", "group", Role.ADMIN),
        (pacs_connection.render, "PACS connection", "pacs-connection", "lan", Role.ADMIN),
        (trail.render, "Audit trail", "trail", "history", Role.ADMIN),
    ),
}
_SIGN_OUT = '<form method="post" action="{}"><button class="sign-out">Sign out</button></form>'


@refusals_shown()
def render() -> None:
    st.set_page_config("chestrank", ASSETS / "icon.svg", "wide", initial_sidebar_state=210)
    st.html(ASSETS / "app.css")
    st.html(ASSETS / "templates" / "section.css")
    account = current_account()
    menu = {
        heading: [
            st.Page(screen, title=title, url_path=path, icon=f":material/{icon}:")
            for screen, title, path, icon, role in screens
            if role is None or account.acts_as(role)
        ]
        for heading, screens in _MENU.items()
    }
    page = st.navigation(menu, expanded=True)
    with st.sidebar:
        st.caption(f"{md(account.name)} · {account.role}")
        st.html(_SIGN_OUT.format(app_path("/sign-out")))
        if may_connect(account):
            st.html(f'<a href="{app_path("/connect")}">Connect single sign-on</a>')
        st.caption("**chestrank** is for research use, not diagnosis.")
    page.run()
