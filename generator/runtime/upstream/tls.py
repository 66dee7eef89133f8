"""TLS to the API: which certificates are trusted and presented, and what a failure means."""

from __future__ import annotations

import os
import re
import ssl
import sys

from ..config.settings import Settings
from ..errors import SettingsError

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# OpenSSL's codes for a certificate that is out of date, and for one of another host.
_OUT_OF_DATE, _OTHER_HOST = (9, 10), (62, 64)


def _bundle_variable() -> str | None:
    return next(filter(os.environ.get, _BUNDLE_VARIABLES), None)


def trusting_context() -> ssl.SSLContext | None:
    """For the CA bundle that a variable names, else for the system's. None if OpenSSL's will do."""
    if context := _bundle_context():
        return context
    # On Linux, truststore would only read OpenSSL's file again for each connection, in 20 ms.
    has_ca_file = sys.platform == "linux" and ssl.get_default_verify_paths().cafile
    if has_ca_file or any(map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR"))):
        return None
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _bundle_context() -> ssl.SSLContext | None:
    if (variable := _bundle_variable()) is None:
        return None
    try:
        return ssl.create_default_context(cafile=os.environ[variable])
    except OSError as error:
        raise SettingsError(f"{variable} names no usable PEM file: {error.strerror}") from None


def api_context(settings: Settings, prefix: str) -> ssl.SSLContext | None:
    """Loads the CA bundle and the client certificate, if set, so that a bad one shows at once."""
    context, certificate = _bundle_context(), settings.tls_client_cert
    if certificate is None:
        if settings.tls_client_key:
            raise SettingsError(f"{prefix}TLS_CLIENT_KEY needs {prefix}TLS_CLIENT_CERT.")
        return context
    context = context or trusting_context() or ssl.create_default_context()
    try:
        # With no password at all, OpenSSL would prompt for one.
        password = settings.tls_client_key_password or ""
        context.load_cert_chain(certificate, settings.tls_client_key, password)
    except OSError as error:
        raise SettingsError(
            f"{prefix}TLS_CLIENT_CERT can't be used: {error.strerror}. It must be a PEM file, with "
            f"its key inside or in {prefix}TLS_CLIENT_KEY, and the key's password, if it has one, "
            f"in {prefix}TLS_CLIENT_KEY_PASSWORD."
        ) from None
    return context


def handshake_failure(error: BaseException | None, prefix: str) -> str | None:
    """The cause and its remedy, if the error comes from a TLS handshake that failed."""
    while error is not None and type(error).__module__ != "ssl":
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError) and hasattr(error, "verify_code"):
        remedy = f"set {_bundle_variable() or 'SSL_CERT_FILE'} to a PEM file with its authority"
        if error.verify_code in _OTHER_HOST:
            remedy = f"use the name on the certificate in {prefix}BASE_URL"
        elif error.verify_code in _OUT_OF_DATE:
            remedy = "check this machine's clock, or have the API's certificate renewed"
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); {remedy}"
    reason = str(getattr(error, "reason", ""))
    if reason in ("WRONG_VERSION_NUMBER", "PACKET_LENGTH_TOO_LONG"):
        return f"it doesn't speak TLS on that port; check for http:// in {prefix}BASE_URL"
    if re.search("ALERT_.*(CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)", reason):
        return (
            f"it wants a client certificate that it trusts ({reason}); set {prefix}TLS_CLIENT_CERT"
        )
    return None
