"""HTTP GET with retries and a progress bar. No other module connects to the internet."""

import re
import ssl
import sys
from contextlib import suppress
from http import HTTPStatus

import requests
import urllib3
from requests.adapters import HTTPAdapter
from tqdm import tqdm

from tagger.core.errors import InputError
from tagger.core.logging import log_warning

_TIMEOUT_SECONDS = 30
_MAX_RETRY_AFTER_SECONDS = 120
_BLOCK_SIZE = 1 << 16
_PROXY_LOGIN_HINT = "set the proxy's URL to http://USER:PASSWORD@HOST:PORT"


class _RetryAfterTooLongError(Exception):
    """A response's Retry-After header exceeds `_MAX_RETRY_AFTER_SECONDS`."""


class _InterruptedTransferError(Exception):
    """The connection failed while the response body was being read."""


class _LoggingRetry(urllib3.Retry):
    """Logs each delay that a Retry-After header requests, and refuses a long one."""

    def get_retry_after(self, response: urllib3.BaseHTTPResponse) -> float | None:
        try:
            delay = super().get_retry_after(response)
        except urllib3.exceptions.InvalidHeader, ValueError:
            return None  # Exponential backoff applies.
        if delay and delay > _MAX_RETRY_AFTER_SECONDS:
            raise _RetryAfterTooLongError(
                f"{_describe_status(response.status)} with Retry-After: "
                f"{response.headers['Retry-After']:.40}, which exceeds the limit of "
                f"{_MAX_RETRY_AFTER_SECONDS} seconds; try again later"
            )
        if delay:
            log_warning(f"Retrying in {delay:.0f} s: {_describe_status(response.status)}.")
        return delay


_RETRY_COUNT = 3
_RETRY = _LoggingRetry(
    total=_RETRY_COUNT,
    other=0,  # A rejected certificate or proxy password would be rejected again.
    status_forcelist=(408, 429, *range(500, 600)),
    backoff_factor=0.75,
    raise_on_status=False,
)


def download_url(url: str, progress_bar: bool) -> bytes:
    """Download `url`, through the proxy that the environment sets for it.

    Args:
        url: An HTTP or HTTPS URL, which may contain credentials.
        progress_bar: Whether to show a progress bar if standard error is a terminal.

    Returns:
        The response body.

    Raises:
        InputError: The download failed. The message has the cause, and no credentials.
    """
    caller_error = sys.exception()
    with requests.Session() as session:
        for prefix in ("http://", "https://"):
            session.mount(prefix, HTTPAdapter(max_retries=_RETRY))
        _validate_url(session, url)
        try:
            # `Retry` covers a request up to the response headers, but not a streamed body.
            for _ in range(_RETRY_COUNT):
                with suppress(_InterruptedTransferError):
                    return _read_response(session, url, progress_bar)
            return _read_response(session, url, progress_bar)
        except (
            requests.RequestException,
            ValueError,
            _InterruptedTransferError,
            _RetryAfterTooLongError,
        ) as error:
            proxy = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url, None))
            message = _describe_error(error, _get_root_cause(error, caller_error), proxy)
            if proxy:
                message += f" (proxy: {redact_credentials(proxy)})"
            # The library's exceptions can contain credentials, so they are not chained.
            raise InputError(message, redact_credentials(url)) from None


def redact_credentials(url: str) -> str:
    """Replace the user name and password in `url` by `***`, even if `url` is malformed."""
    return re.sub(r"(?s)^(\w+://)?.*@", r"\1***@", url)


def _validate_url(session: requests.Session, url: str) -> None:
    try:
        session.get_adapter(url)
        requests.Request("GET", url).prepare()
    except ValueError:
        raise InputError(
            "invalid URL: TAGGER_MIRROR must start with http:// or https:// and a host name, "
            "and any password in it must be percent-encoded",
            redact_credentials(url),
        ) from None


def _read_response(session: requests.Session, url: str, progress_bar: bool) -> bytes:
    with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        # The Content-Length of a compressed response is not the file size.
        is_compressed = "Content-Encoding" in response.headers
        size = None if is_compressed else response.raw.length_remaining
        file_name = url.rpartition("/")[2]
        disable = None if progress_bar else True
        blocks = []
        with tqdm(desc=file_name, total=size, unit="B", unit_scale=True, disable=disable) as bar:
            try:
                for block in response.iter_content(_BLOCK_SIZE):
                    blocks.append(block)
                    bar.update(len(block))
            except requests.RequestException as error:
                raise _InterruptedTransferError from error
    return b"".join(blocks)


def _describe_error(error: Exception, root_cause: BaseException, proxy: str | None) -> str:
    """Describe a failure without the text of any exception that quotes a URL."""
    reason = getattr(root_cause, "strerror", None) or str(root_cause)
    match error:
        case _RetryAfterTooLongError():
            return str(error)
        case _InterruptedTransferError():
            return f"the transfer was interrupted: {reason}"
        case requests.HTTPError(response=requests.Response(status_code=status)):
            return _describe_status(status)
        case requests.TooManyRedirects():
            return "the server sent too many redirects"
        case requests.exceptions.InvalidSchema() if "SOCKS" in str(error):
            return "a SOCKS proxy requires the PySocks package: pip install PySocks"
        case ValueError() if proxy:
            return f"invalid proxy URL or redirect; {_PROXY_LOGIN_HINT}, percent-encoded"
        case ValueError():
            return "invalid URL in TAGGER_MIRROR or in a redirect, or an invalid response header"
        case _ if isinstance(root_cause, ssl.SSLCertVerificationError):
            return f"TLS error: {reason}; to trust a private CA, set REQUESTS_CA_BUNDLE"
        case requests.exceptions.SSLError():
            return f"TLS error: {reason}"
        case _ if "Tunnel connection failed: 407" in reason:  # http.client has no status attribute.
            return _describe_status(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
        case requests.exceptions.ProxyError():
            return f"cannot connect through the proxy: {reason}"
        case _:
            return f"cannot reach the server: {reason}; check the network, or set TAGGER_MIRROR"


def _describe_status(status: int) -> str:
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return f"the proxy answered 407 Proxy Authentication Required; {_PROXY_LOGIN_HINT}"
    phrase = HTTPStatus(status).phrase if status in HTTPStatus else ""
    return f"the server answered {status} {phrase}".strip()


def _get_root_cause(error: BaseException, caller_error: BaseException | None) -> BaseException:
    """Follow the exception chain, excluding `caller_error`, which the caller was handling."""
    while (cause := error.__cause__ or error.__context__) and cause is not caller_error:
        error = cause
    return error
