"""Token servers and certificates for scenarios."""

import contextlib
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import rsa

from harness import Authority, Receiver, Reply, Request
from harness.certificates import Certificate
from harness.processes import scratch_directory

from .group import Group
from .rig import Rig

_SHARE = """
    UPDATE hookd.endpoints e SET url = first.url, oauth2 = first.oauth2, tls = first.tls
      FROM hookd.endpoints first
     WHERE hookd.show_id('ep', first.id) = %s AND e.tenant = first.tenant AND e.id <> first.id"""

Script = Reply | Callable[[Request], Reply]


@dataclass
class _DemandingCertificate(Certificate):
    clients: Path  # the authority that they must have a certificate from

    def server_context(self) -> ssl.SSLContext:
        context = super().server_context()
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(self.clients)
        return context


def start_receiver(rig: Rig, reply: Script, certificate: Certificate | None = None) -> Receiver:
    return rig.enter_context(contextlib.closing(Receiver(reply, certificate=certificate)))


def start_mutual_tls(rig: Rig, reply: Script) -> tuple[Receiver, dict[str, str]]:
    """A receiver that demands a client certificate, and an endpoint's `tls` that it accepts."""
    authority = Authority(scratch_directory())
    server, client = authority.issue(), authority.issue()
    certificate = _DemandingCertificate(server.file, server.key_file, authority.file)
    return start_receiver(rig, reply, certificate), {
        "client_cert": client.file.read_text(),
        "client_key": client.key_file.read_text(),
        "ca": authority.file.read_text(),
    }


def client_of(tokens: Receiver) -> dict[str, str]:
    """An endpoint's `oauth2`."""
    return {"token_url": tokens.url, "client_id": "shop", "client_secret": "the-client-secret"}


def dearest_tls() -> tuple[Authority, dict[str, str]]:
    """An authority, and a `tls` under it with the largest key and the most certificates."""
    authority = Authority(scratch_directory())
    own = authority.issue(key=rsa.generate_private_key(65537, 4096))
    filler = authority.certify(rsa.RSAPublicNumbers(65537, (1 << 4096) - 1).public_key()).decode()
    return authority, {
        "client_cert": own.file.read_text() + filler * 5,
        "client_key": own.key_file.read_text(),
        "ca": authority.file.read_text() + filler * 15,
    }


def give_all(rig: Rig, group: Group, **fields: object) -> None:
    """Checking a large key for each endpoint would take minutes, so the others copy the first."""
    rig.senders[0].api.patch(f"/v1/endpoints/{group.endpoint_ids[0]}", fields).expect(200)
    rig.database.sql(_SHARE, [group.endpoint_ids[0]])
