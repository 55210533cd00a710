"""QIDO-RS searches and WADO-RS retrievals (PS3.18 10.6 and 10.4)."""

from collections.abc import Callable, Iterator, Mapping
from typing import Self

from dicomweb_client import DICOMwebClient

from services.pacs.endpoint import Endpoint, origin_of
from services.pacs.faults import named_faults
from services.pacs.parts import parts_of
from services.pacs.records import SERIES_TAGS, STUDY_TAGS
from services.pacs.transport import Allowance, Transport

CONNECT_SECONDS = 10
SILENT_SECONDS = 60
SEARCH_SECONDS = 120
SEARCH_BYTES = 2**24
# Without the star, a PACS must decompress every image first.
_AS_STORED = {"Accept": 'multipart/related; type="application/dicom"; transfer-syntax=*'}


class Client:
    """For one search or one pull."""

    def __init__(self, endpoint: Endpoint) -> None:
        too_large = f"The PACS's list is over {SEARCH_BYTES >> 20} MiB. Narrow the search."
        self._transport = Transport(endpoint, Allowance(SEARCH_BYTES, SEARCH_SECONDS, too_large))
        self._session = self._transport.session()
        origin = origin_of(endpoint.address)
        self._address = origin + endpoint.address[len(origin) :]
        self._timeout = CONNECT_SECONDS, SILENT_SECONDS
        with named_faults():
            self._web = DICOMwebClient(self._address, self._session, timeout=self._timeout)
        self._web.set_http_retry_params(retry=False)  # someone is waiting, and can ask again

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._session.close()

    def allow(
        self, most_bytes: int, seconds: float, too_large: str, on_bytes: Callable[[int], None]
    ) -> None:
        """Replaces the limits of a search, for all the replies from here on."""
        self._transport.allowance = Allowance(most_bytes, seconds, too_large, on_bytes)

    def studies(self, filters: Mapping[str, str], limit: int, offset: int) -> object:
        with named_faults():
            return self._web.search_for_studies(
                None, limit, offset or None, [*STUDY_TAGS.values()], dict(filters)
            )

    def series(self, study_uid: str, limit: int, offset: int) -> object:
        with named_faults():
            return self._web.search_for_series(
                study_uid, None, limit, offset or None, [*SERIES_TAGS.values()]
            )

    def files(self, study_uid: str, series_uid: str) -> Iterator[bytes]:
        """A series' files, unparsed.

        dicomweb-client's `iter_series` would parse, and inflate without limit, in the web process,
        and takes a reply that merely stops for a whole one.
        """
        url = f"{self._address}/studies/{study_uid}/series/{series_uid}"
        with (
            named_faults(),
            self._session.get(url, headers=_AS_STORED, timeout=self._timeout, stream=True) as reply,
        ):
            if reply.status_code != 204:
                yield from parts_of(reply.headers.get("Content-Type", ""), reply.iter_content())
