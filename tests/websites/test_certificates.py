"""The certificate and address of our own connection."""

import ssl
from datetime import UTC, datetime

import aiohttp.connector
import certifi
import pytest
import trustme

from tests.support.link_reads import read_link
from tests.support.loopback import Loopback
from tests.websites.pages import PAGES, content_of
from tokentrail.net import transport


@pytest.fixture
def read_over_tls(server, monkeypatch):
    authority = trustme.CA(organization_name="Made-up Trust")
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting)

    async def read_over_tls(**validity):
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("cat.com", **validity).configure_cert(serving)
        async with Loopback(serving) as site:
            site.reply("/", PAGES["P2"], headers={"Server": "made-up"})
            return await read_link(server, "https://cat.com/", resolve={"*": f"127.0.0.1:{site.port}"})

    return read_over_tls


async def test_a_python_with_no_authorities_trusts_the_bundled_ones(server, tmp_path, monkeypatch, request):
    authority, serving = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("cat.com").configure_cert(serving)
    authority.cert_pem.write_to_path(bundle := tmp_path / "bundle.pem")
    monkeypatch.setattr(certifi, "where", lambda: str(bundle))
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    transport._tls.cache_clear()
    request.addfinalizer(transport._tls.cache_clear)
    async with Loopback(serving) as site:
        site.reply("/", PAGES["P2"])
        reading = await read_link(server, "https://cat.com/", resolve={"*": f"127.0.0.1:{site.port}"})
    assert reading.status == "ok"


async def test_our_own_connection_wins_over_urlscan(read_over_tls):
    data = content_of(await read_over_tls(not_before=datetime(2020, 5, 6, tzinfo=UTC))).data
    assert (data["cert_valid_from"], data["cert_issuer"]) == ("2020-05-06T00:00:00Z", "Made-up Trust")
    assert (data["ip"], data["server"], data["asn"]) == ("127.0.0.1", "made-up", "AS64500")


async def test_an_expired_certificate_is_an_error_with_a_fingerprint(read_over_tls):
    reading = await read_over_tls(not_after=datetime(2021, 1, 1, tzinfo=UTC))
    data = content_of(reading).data
    assert (reading.status, "expired" in reading.reason, reading.claim.readable) == ("error", True, False)
    assert (data["cert_issuer"], data["server"], data["registrar"]) == ("Scanned CA", "scanned", "Names Ltd")
