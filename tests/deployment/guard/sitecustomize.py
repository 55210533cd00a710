"""On PYTHONPATH, it records and blocks every connection and look-up of every Python process."""

import os
import socket
import sys
from pathlib import Path

_RECORD = Path(os.environ["GUARD_FOLDER"], str(os.getpid()))
_SENDING = ("socket.connect", "socket.sendto", "socket.sendmsg")
_LOOKING_UP = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def _guard(event, arguments):
    # With no address, it answers on a connection that is open already.
    sends = event in _SENDING and arguments[1] and arguments[0].family != socket.AF_UNIX
    if sends or (event in _LOOKING_UP and arguments[0] != "127.0.0.1"):
        with _RECORD.open("a") as record:
            record.write(f"{event} {arguments}\n")
        raise PermissionError("The test allows no connection.")


_RECORD.touch()
sys.addaudithook(_guard)
sys.modules["uvloop"] = None  # its connections would pass the hook unseen
