"""What is said when the system, and not the server, is in the way."""

import errno
import socket
import ssl
from types import SimpleNamespace

import pytest
import truststore

from yourturn.settings import Phone
from yourturn.sinks.phone import check, ntfy


def fault(url):
    (notice,) = check(Phone(url=f"{url}/topic"))
    return notice.message


def test_the_systems_store_judges_a_certificate_and_its_own_words_are_understood(monkeypatch):
    def refuse(*_, **__):  # As truststore passes on the Keychain's verdict.
        raise ssl.SSLCertVerificationError("“ntfy.lan” certificate is not trusted")

    monkeypatch.setattr(truststore.SSLContext, "wrap_socket", refuse)
    with socket.create_server(("127.0.0.1", 0)) as server:
        said = fault(f"https://127.0.0.1:{server.getsockname()[1]}")
    assert "add its authority to the system" in said


def test_apprise_is_given_the_systems_store_too():
    check(Phone(apprise=("json://127.0.0.1",)))
    from urllib3.util.ssl_ import create_urllib3_context

    assert isinstance(create_urllib3_context(), truststore.SSLContext)


@pytest.mark.parametrize("platform", ["darwin", "linux"])
def test_on_macos_no_route_names_the_local_network_permission(monkeypatch, platform):
    def refuse(*_, **__):
        raise OSError(errno.EHOSTUNREACH, "No route to host")

    monkeypatch.setattr(socket, "create_connection", refuse)
    monkeypatch.setattr(ntfy, "sys", SimpleNamespace(platform=platform))
    assert ("Local Network" in fault("http://127.0.0.1:1")) is (platform == "darwin")
