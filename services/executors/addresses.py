"""Where a Dask cluster is. Dask runs whatever it is sent, so nothing listens widely by default."""

import ipaddress
import os
import re
import socket

from services.executors.executor import ClusterError

SCHEDULER_VARIABLE = "CHESTRANK_SCHEDULER"


def scheduler_address() -> str | None:
    address = os.environ.get(SCHEDULER_VARIABLE)
    if address and not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", address):
        raise ClusterError(f"The scheduler's address must read like tcp://HOST:8786: {address!r}.")
    return address or None


def resolved(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address(socket.getaddrinfo(host, None)[0][4][0])
    except OSError, UnicodeError:
        raise ClusterError(f"No machine is called {host!r}. Check its spelling.") from None


def check_host(host: str) -> None:
    """Told to listen everywhere, Dask would find its own address by way of an outside one."""
    if resolved(host).is_unspecified:
        raise ClusterError(
            f"--host must be this machine's name on the private network, not {host}."
        )
