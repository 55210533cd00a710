"""What happens when the server starts and stops."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from core.addresses import app_url
from services import accounts, heat_maps, readings, uploads
from services.runs.conduct import serve_queue


def _announce() -> None:
    host = st.get_option("server.address")
    host = "localhost" if host in ("0.0.0.0", "::", None) else f"[{host}]" if ":" in host else host
    url = app_url("", f"http://{host}:{st.get_option('server.port')}")
    lines = [f"chestrank is running at {url}"]
    if accounts.find_admin() is None:
        lines += ["Create the admin with this one-time link:", f"  {url}/{accounts.admin_link()}"]
    print("\n\n".join(lines), flush=True)


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    _announce()
    uploads.warm_up()
    readings.warm_up()
    serve_queue()
    yield
    heat_maps.stop()
