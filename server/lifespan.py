"""What happens when the server starts and stops."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from services import accounts, readings, uploads


def _announce() -> None:
    host = st.get_option("server.address")
    host = "localhost" if host in ("0.0.0.0", "::", None) else f"[{host}]" if ":" in host else host
    url = f"http://{host}:{st.get_option('server.port')}"
    print(f"\nchestrank is running at {url}", flush=True)
    if accounts.find_admin() is None:
        link = f"{url}/{accounts.admin_link()}"
        print(f"\nCreate the admin with this one-time link:\n\n    {link}\n", flush=True)


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    _announce()
    uploads.warm_up()
    readings.warm_up()
    yield
