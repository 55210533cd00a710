"""The web app: `streamlit run app.py`, or `chestrank serve`."""

import streamlit as st
from starlette.middleware import Middleware

from pages import shell
from server import routes
from server.gate import Gate
from server.lifespan import lifespan
from server.sub_path import SubPath


def main() -> None:
    shell.render()


app = st.App(
    main,
    routes=routes.ROUTES,
    middleware=[Middleware(SubPath), Middleware(Gate)],
    lifespan=lifespan,
    exception_handlers=routes.ERROR_HANDLERS,
)
