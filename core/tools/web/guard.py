"""Which addresses `fetch` may reach. It does no I/O."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

Address = IPv4Address | IPv6Address

_WRITTEN = re.compile(r"""https?://[^\s<>|"`“”。，）]+""", re.I)
_AFTER_AN_ADDRESS = ".,;:!?'’*_~)]}"
_NAT64 = ip_network("64:ff9b::/96")
_IPV6_INTERNET = ip_network("2000::/3")
_INTRANETS = tuple(map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")))
_CLOUD_SERVICES = tuple(map(ip_address, ("168.63.129.16", "fd00:ec2::254", "fd20:ce::254")))
"""Azure's, AWS's and Google's services for a machine, which lie outside the link-local range."""


def web_url(text: str) -> URL | None:
    """The address in the one form that is both checked and fetched. None unless it is http or https."""
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.raw_host and url.port:
            return url.with_path(url.raw_path, encoded=True, keep_query=True)
    return None


def addresses_in(texts: Iterable[str]) -> Iterator[str]:
    """Each web address, with and without the punctuation that may belong to its sentence."""
    for text in texts:
        for found in _WRITTEN.findall(text.replace("](", "] (")):
            for address in dict.fromkeys((found, html.unescape(found) if "&amp;" in found else found)):
                yield address
                for _ in range(4):
                    if address[-1] in _AFTER_AN_ADDRESS:
                        yield (address := address[:-1])


def was_written(url: URL, addresses: Iterable[str]) -> bool:
    """The whole address must match: a path or query of the model's own could carry data out."""
    return any(web_url(address) == url for address in addresses)


def is_listed(url: URL, allowed_hosts: Sequence[str], *, by_name: bool = False) -> bool:
    """An entry is HOST, HOST:PORT or *.DOMAIN. With `by_name`, the last kind does not count."""
    host = (url.raw_host or "").rstrip(".")
    for entry in allowed_hosts:
        with suppress(ValueError):
            listed = URL(f"//{entry.removeprefix('*.')}")
            name = (listed.raw_host or "").rstrip(".")
            matches = (host.endswith(f".{name}") and not by_name) if entry.startswith("*.") else host == name
            if name and matches and listed.explicit_port in (None, url.port):
                return True
    return False


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        inner = address.ipv4_mapped or address.sixtofour
        inner = IPv4Address(int(address) % 2**32) if address in _NAT64 else inner
        return is_public(inner) if inner else address.is_global and address in _IPV6_INTERNET
    return address.is_global and not address.is_multicast and address not in _CLOUD_SERVICES


def may_connect(url: URL, address: Address, allowed_hosts: Sequence[str]) -> bool:
    """Whether an address that the URL's host resolved to may be reached.

    A host listed by name may be on the operator's network. This machine and its cloud's services are
    reached only where the list holds the address itself, or `localhost`.
    """
    if is_public(address) or is_listed(url.with_host(str(address)), allowed_hosts, by_name=True):
        return True
    if not is_listed(url, allowed_hosts, by_name=True) or address in _CLOUD_SERVICES:
        return False
    if address.is_loopback:
        return url.raw_host == "localhost"
    return any(address in network for network in _INTRANETS)
