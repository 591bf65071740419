"""The part of the host that a command may read."""

import glob
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys/devices/system/cpu", "/sys/fs/cgroup")
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
MACOS = ("/System/Library", "/Library/Developer", "/opt/homebrew", "/var/select", "/var/db/timezone")
# Listed one by one: the rest of /etc holds password hashes and keys, which a bot run as root could read.
ETC = """
    alternatives ld.so.* ld-musl-* passwd group nsswitch.conf os-release debian_version localtime timezone
    hosts host.conf resolv.conf gai.conf protocols services mime.types magic locale.alias terminfo fonts
    ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates crypto-policies
    pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
    python3* perl php R java* maven/m2.conf maven/logging
"""


def interpreter() -> list[Path]:
    return [Path(sys.prefix), Path(sys.base_prefix)]


@dataclass(frozen=True)
class View:
    shown: list[Path]  # real paths, parents first
    hidden: list[Path]  # real paths; a shown folder inside a hidden one is still shown
    links: dict[Path, Path]  # the symlinks through which the shown paths are named

    @classmethod
    def of(cls, toolchain: Sequence[Path], hidden: Sequence[Path]) -> "View":
        etc = [name for pattern in ETC.split() for name in glob.glob(f"/etc/{pattern}")]  # noqa: PTH207
        system = [*SYSTEM, *(MACOS if sys.platform == "darwin" else ()), *etc, sys.executable]
        named = [path for path in (*map(Path, system), *interpreter(), *toolchain) if path.exists()]
        secret = {path.resolve() for path in hidden if path.exists()}
        return cls(
            shown=sorted({path.resolve() for path in named} - secret),
            hidden=sorted(secret),
            links={link: link.readlink() for link in _links(named)},
        )

    def without_hidden(self) -> Iterator[Path]:
        """The same view as grants alone, for a sandbox that cannot take anything back."""
        pending = list(self.shown)
        while pending:
            path = pending.pop()
            if not any(secret.is_relative_to(path) for secret in self.hidden):
                yield path
            elif path not in self.hidden:
                pending += (child for child in path.iterdir() if not child.is_symlink())


def _links(paths: Sequence[Path]) -> Iterator[Path]:
    folders = dict.fromkeys(path.parent for path in paths)
    for step in dict.fromkeys([*(above for each in folders for above in (*each.parents, each)), *paths]):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links([link.parent / link.readlink()])
