"""Requests to URLs that a business gives. They reach public addresses only, and networks that the operator allows."""

import socket
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx2

from .problems import Problem

Networks = Sequence[IPv4Network | IPv6Network]

MAX_REDIRECTS = 5
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_AZURE_HOST = IPv4Address("168.63.129.16")  # public by number, but it is the machine's own host agent


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address != _AZURE_HOST
    # Several kinds of IPv6 address are an IPv4 address in an envelope.
    inside = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    return _is_public(inside) if inside else address.is_global and address in _GLOBAL_UNICAST


def _parse(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, UnicodeError):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 65536:
            parsed.raw_host.decode().encode("idna")  # fails on an empty or overlong label
            return parsed
    raise Problem("invalid_request", "not a valid http or https URL")


def resolve(url: httpx2.URL, allowed: Networks, *, needs_tls: bool) -> list[str]:
    """The host's addresses, every one of which is permitted. Raises OSError if it has none."""
    answers = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))
    for address in addresses:
        if any(address in network for network in allowed):
            continue
        if not _is_public(address):
            raise Problem("address_not_allowed", f"{url.host} is not a public address, nor one the operator allows")
        if needs_tls and url.scheme != "https":
            raise Problem("address_not_allowed", f"audio from {url.host} must come over https")
    return [str(address) for address in addresses]


def check_url(url: str, allowed: Networks, *, needs_tls: bool) -> None:
    """An early answer for the submitter. The check that counts is made at each connection."""
    with suppress(OSError):
        resolve(_parse(url), allowed, needs_tls=needs_tls)


@contextmanager
def request(
    method: str,
    url: str,
    allowed: Networks,
    *,
    timeout: float,
    needs_tls: bool,
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
) -> Iterator[httpx2.Response]:
    """A streamed response. Only GET follows redirects, and each hop is checked like the first."""
    target = _parse(url)
    # Proxies from the environment are ignored: one would look the name up again, unchecked.
    with httpx2.Client(verify=_tls(), timeout=timeout, trust_env=False) as client:
        for _ in range(MAX_REDIRECTS + 1):
            sent = {**(headers or {}), "Host": target.netloc.decode(), "Connection": "close"}
            response = _connect(client, method, target, resolve(target, allowed, needs_tls=needs_tls), sent, content)
            try:
                if not (method == "GET" and response.has_redirect_location):
                    yield response
                    return
            finally:
                response.close()
            client.cookies.clear()
            target = _parse(str(target.join(response.headers["Location"])))
    raise Problem("audio_unavailable", f"more than {MAX_REDIRECTS} redirects")


def _connect(
    client: httpx2.Client,
    method: str,
    url: httpx2.URL,
    addresses: list[str],
    headers: dict[str, str],
    content: bytes | None,
) -> httpx2.Response:
    """Connects to the addresses that were checked, so a DNS answer that changes in between gains nothing."""

    def send(address: str) -> httpx2.Response:
        name = {"sni_hostname": url.raw_host.decode()}
        pinned = client.build_request(
            method, url.copy_with(host=address), headers=headers, content=content, extensions=name
        )
        return client.send(pinned, stream=True)

    for address in addresses[:-1]:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return send(address)
    return send(addresses[-1])


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
