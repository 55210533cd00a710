"""What happens when the server starts and stops."""

import gc
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType

import streamlit as st

from core.addresses import app_url
from services import accounts, heat_maps, readings, uploads
from services.runs.conduct import serve_queue
from services.tidying import keep_tidy


def _announce() -> None:
    host = st.get_option("server.address")
    host = "localhost" if host in ("0.0.0.0", "::", None) else f"[{host}]" if ":" in host else host
    url = app_url("", f"http://{host}:{st.get_option('server.port')}")
    lines = [f"chestrank is running at {url}"]
    if accounts.find_admin() is None:
        lines += ["Create the admin with this one-time link:", f"  {url}/{accounts.admin_link()}"]
    print("\n\n".join(lines), flush=True)


def _allow_many_tabs() -> None:
    """Streamlit holds four files for each tab, and three for each of the last 128 that closed.
    A service usually starts with a limit of 1,024, which it may raise."""
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _stop_explaining_on(number: signal.Signals) -> None:
    """Uvicorn answers open requests before it stops, and one may wait minutes for a heat map."""
    stop_serving = signal.getsignal(number)

    def stop(_number: int, frame: FrameType | None) -> None:
        assert callable(stop_serving)
        stop_serving(number, frame)
        heat_maps.stop()

    signal.signal(number, stop)


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    _allow_many_tabs()
    _announce()
    uploads.warm_up()
    readings.warm_up()
    serve_queue()
    keep_tidy()
    _stop_explaining_on(signal.SIGTERM)
    _stop_explaining_on(signal.SIGINT)
    gc.freeze()  # or each full collection would hold up a page to go through all the modules
    yield
