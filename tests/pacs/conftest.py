import pytest

from services.pacs.connection import set_connection
from tests.pacs.mock import mock_pacs
from tests.pacs.samples import ADMIN


@pytest.fixture
def pacs():
    with mock_pacs() as server:
        set_connection(ADMIN, server.address, "Bearer t0ken")
        yield server
