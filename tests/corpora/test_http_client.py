"""Retries and error messages, against a server and a proxy on the loopback interface."""

import base64
import importlib.util
import os
import socket
import threading
import time
import traceback
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from tagger import InputError
from tagger.corpora import http_client
from tagger.corpora.http_client import download_url, redact_credentials

BODY = b"content"


class ScriptedHandler(BaseHTTPRequestHandler):
    """Sends each (status, headers) of `server.responses` in turn, and then status 200."""

    def do_GET(self):
        self.server.request_headers.append(self.headers)
        status, headers = self.server.responses.pop(0) if self.server.responses else (200, {})
        self.send_response(status)
        for name, value in ({"Content-Length": len(BODY)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(BODY)

    def do_CONNECT(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.responses = []
        server.request_headers = []
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}/file"
        monkeypatch.setenv("TAGGER_MIRROR", f"http://{server.address}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    """The arguments of urllib3's calls to `time.sleep`, which return immediately."""
    delays = []
    fake_time = SimpleNamespace(sleep=delays.append, time=time.time)
    monkeypatch.setattr("urllib3.util.retry.time", fake_time)
    return delays


@pytest.fixture
def closed_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def assert_download_fails(url, pattern):
    """Also assert that the traceback has no credentials."""
    with pytest.raises(InputError, match=pattern) as exception_info:
        download_url(url, progress_bar=False)
    output = "".join(traceback.format_exception(exception_info.value))
    assert "alice" not in output
    assert "s3c" not in output


@pytest.mark.parametrize("status", [429, 503])
def test_download_url_retry_after_waits_and_logs(server, delays, caplog, status):
    server.responses = [(status, {"Retry-After": "7"})]
    assert download_url(server.url, progress_bar=False) == BODY
    assert delays == [7]
    (message,) = caplog.messages
    assert message.startswith(f"Retrying in 7 s: the server answered {status}")


def test_download_url_retry_after_date_waits(server, delays):
    server.responses = [(429, {"Retry-After": formatdate(time.time() + 60, usegmt=True)})]
    assert download_url(server.url, progress_bar=False) == BODY
    assert delays == [pytest.approx(60, abs=10)]


@pytest.mark.parametrize("value", ["121", "86400", "9" * 30, "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_download_url_long_retry_after_raises_without_waiting(server, delays, value):
    server.responses = [(429, {"Retry-After": value})]
    assert_download_fails(server.url, f"429 Too Many Requests with Retry-After: {value}, ")
    assert delays == []


@pytest.mark.parametrize("value", ["soon", "-1", "1.5", ""])
def test_download_url_malformed_retry_after_uses_backoff(server, delays, value):
    server.responses = [(429, {"Retry-After": value})] * 3
    assert download_url(server.url, progress_bar=False) == BODY
    assert delays == [1.5, 3]


@pytest.mark.parametrize(("status", "request_count"), [(429, 4), (522, 4), (401, 1), (404, 1)])
def test_download_url_persistent_error_reports_status(server, status, request_count):
    server.responses = [(status, {})] * 10
    assert_download_fails(f"http://alice:s3cret@{server.address}/file", f"answered {status}")
    assert len(server.request_headers) == request_count


def test_download_url_interrupted_transfer_is_retried(server):
    server.responses = [(200, {"Content-Length": 99})] * 3
    assert download_url(server.url, progress_bar=False) == BODY


def test_download_url_redirect_loop_raises(server):
    server.responses = [(302, {"Location": "/file"})] * 40
    assert_download_fails(server.url, "too many redirects")


def test_download_url_unresponsive_server_reports_timeout(monkeypatch):
    monkeypatch.setattr(http_client, "_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert_download_fails(f"http://127.0.0.1:{listener.getsockname()[1]}/file", "timed out")


def test_download_url_closed_port_reports_refusal(closed_address):
    url = f"http://alice:s3cret@{closed_address}/file"
    assert_download_fails(url, "cannot reach the server: .*refused")


def test_download_url_inside_except_block_reports_own_cause(closed_address):
    try:
        raise LookupError("missing model")
    except LookupError:
        assert_download_fails(f"http://{closed_address}/file", "cannot reach the server: .*refused")


def test_download_url_credentials_are_sent(server):
    download_url(f"http://alice:s3cret@{server.address}/file", progress_bar=False)
    expected = base64.b64encode(b"alice:s3cret").decode()
    assert server.request_headers[0]["Authorization"] == f"Basic {expected}"


@pytest.mark.parametrize("prefix", ["alice:s3cret", "ftp://alice:s3cret", "http://alice:s3c/ret"])
def test_download_url_invalid_url_names_mirror_variable(server, prefix):
    assert_download_fails(f"{prefix}@{server.address}/file", "invalid URL: TAGGER_MIRROR")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_download_url_proxy_407_reports_authentication(server, closed_address, monkeypatch, scheme):
    monkeypatch.setenv(f"{scheme}_proxy", f"http://alice:s3cret@{server.address}")
    server.responses = [(407, {})] * 10
    assert_download_fails(f"{scheme}://{closed_address}/file", "the proxy answered 407")
    assert len(server.request_headers) == 1


def test_download_url_rejected_tunnel_reports_status(server, closed_address, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://{server.address}")
    server.responses = [(403, {})] * 10
    assert_download_fails(f"https://{closed_address}/file", "through the proxy: .*403")


def test_download_url_unreachable_proxy_names_proxy(server, closed_address, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://alice:s3cret@{closed_address}")
    assert_download_fails(server.url, f"through the proxy: .*refused.*@{closed_address}")


@pytest.mark.parametrize("prefix", ["ftp://alice:s3cret", "http://alice:s3c/ret"])
def test_download_url_invalid_proxy_url_names_proxy(server, closed_address, monkeypatch, prefix):
    monkeypatch.setenv("http_proxy", f"{prefix}@{closed_address}")
    assert_download_fails(server.url, "invalid proxy URL")


@pytest.mark.parametrize("scheme", ["socks4", "socks5", "socks5h"])
def test_download_url_socks_proxy_reports_cause(server, closed_address, monkeypatch, scheme):
    monkeypatch.setenv("all_proxy", f"{scheme}://alice:s3cret@{closed_address}")
    cause = "refused" if importlib.util.find_spec("socks") else "pip install PySocks"
    assert_download_fails(server.url, f"{cause}.*proxy: {scheme}://")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://127.0.0.1/a", "http://127.0.0.1/a"),
        ("https://token@127.0.0.1/a", "https://***@127.0.0.1/a"),
        ("http://user:p@s/s#@127.0.0.1:1", "http://***@127.0.0.1:1"),
        ("user:password@127.0.0.1:1", "***@127.0.0.1:1"),
    ],
)
def test_redact_credentials_removes_user_and_password(url, expected):
    assert redact_credentials(url) == expected
