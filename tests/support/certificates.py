"""Self-signed certificates, and a loopback API behind TLS."""

import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .api import Api


def certificate(folder, name, password=None):
    """The paths of a certificate for that host name, and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    pem, paths = serialization.Encoding.PEM, (folder / f"{name}.pem", folder / f"{name}.key")
    lock = (
        serialization.BestAvailableEncryption(password)
        if password
        else serialization.NoEncryption()
    )
    paths[0].write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    paths[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, lock))
    return paths


class TlsApi(Api):
    """With `client`, the path of a certificate, it admits only that one."""

    def __init__(self, folder, client=None):
        self.certificate, key = certificate(folder, "localhost")
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(self.certificate, key)
        if client:
            self._context.verify_mode = ssl.CERT_REQUIRED
            self._context.load_verify_locations(client)
        super().__init__()
        self.url = f"https://localhost:{self.server_port}"

    def finish_request(self, request, client_address):
        with self._context.wrap_socket(request, True, do_handshake_on_connect=False) as secured:
            try:
                secured.do_handshake()
            except ssl.SSLError:
                # Closing with unread data would reset the connection before the alert is read.
                while ssl.socket.recv(secured, 4096):
                    pass
                return
            super().finish_request(secured, client_address)
