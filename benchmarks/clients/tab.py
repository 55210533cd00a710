"""A browser's tab without the browser: it speaks to a real server as Streamlit's frontend does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import parse_qs

import httpx
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.Common_pb2 import FileURLsRequest
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState, WidgetStates
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from services.accounts import SIGN_IN_COOKIE

SERVER_GONE = (OSError, WebSocketException, httpx.TransportError)
_PATIENCE_S = 120
# By default both ends drop an idle connection after 5 s, and a request can cross the closing.
_LIMITS = httpx.Limits(keepalive_expiry=1)


class PageError(Exception):
    """The page showed an error, or the server sent what it should not."""


def _fault(element: Element) -> str:
    if element.HasField("exception"):
        return f"The page crashed. {element.exception.message}"
    return element.alert.body if element.alert.format == Alert.ERROR else element.toast.body


class Tab:
    def __init__(self, socket: ClientConnection, http: httpx.AsyncClient) -> None:
        self._socket, self.http = socket, http
        self._session_id = self._query = ""
        self.screen = ""
        self.elements: list[Element] = []
        self.messages: list[ForwardMsg] = []

    def in_address(self, name: str) -> str | None:
        return next(iter(parse_qs(self._query).get(name, ())), None)

    def buttons(self, words: str) -> list[str]:
        """The ids of those with these words in their label or key."""
        buttons = (element.button for element in self.elements)
        return [button.id for button in buttons if words in button.id or words in button.label]

    async def _receive(self) -> ForwardMsg:
        message: ForwardMsg = ForwardMsg.FromString(await self._socket.recv(decode=False))
        return message

    async def rerun(self, *changes: WidgetState) -> None:
        """Returns when the page is drawn and at rest."""
        state = ClientState(query_string=self._query, widget_states=WidgetStates(widgets=changes))
        state.page_name, self.messages = self.screen, []
        await self._socket.send(BackMsg(rerun_script=state).SerializeToString())
        while True:
            self.messages.append(message := await self._receive())
            if message.HasField("new_session"):
                self._session_id, self.elements = message.new_session.initialize.session_id, []
            elif message.HasField("page_info_changed"):
                self._query = message.page_info_changed.query_string
            elif message.delta.HasField("new_element"):
                if fault := _fault(message.delta.new_element):
                    raise PageError(fault)
                self.elements.append(message.delta.new_element)
            elif (
                message.HasField("script_finished")
                and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
            ):
                return

    async def press(self, button_id: str) -> None:
        await self.rerun(WidgetState(id=button_id, trigger_value=True))

    async def upload(self, name: str, content: bytes) -> None:
        """Into the page's one uploader."""
        (uploader,) = (each.file_uploader for each in self.elements if each.file_uploader.id)
        request = FileURLsRequest(request_id=name, file_names=[name], session_id=self._session_id)
        await self._socket.send(BackMsg(file_urls_request=request).SerializeToString())
        while not (places := (await self._receive()).file_urls_response.file_urls):
            pass
        proof = {"X-Xsrftoken": self.http.cookies["_streamlit_xsrf"]}
        files = {"file": (name, content)}
        (await self.http.put(places[0].upload_url, files=files, headers=proof)).raise_for_status()
        change = WidgetState(id=uploader.id)
        change.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(content), file_id=places[0].file_id, file_urls=places[0]
        )
        await self.rerun(change)


@asynccontextmanager
async def open_tab(url: str, token: str) -> AsyncIterator[Tab]:
    """On the first screen of the account that `token` signs in."""
    async with (
        httpx.AsyncClient(
            base_url=url,
            cookies={SIGN_IN_COOKIE: token},
            timeout=_PATIENCE_S,
            limits=_LIMITS,
            trust_env=False,
        ) as http,
        connect(
            f"ws{url.removeprefix('http')}/_stcore/stream",
            additional_headers={"Cookie": f"{SIGN_IN_COOKIE}={token}"},
            open_timeout=_PATIENCE_S,
            max_size=None,
            proxy=None,
        ) as socket,
    ):
        (await http.get("/_stcore/health")).raise_for_status()  # sets the cookie for uploads
        await (tab := Tab(socket, http)).rerun()
        yield tab
