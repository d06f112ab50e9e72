"""The operator's name, logo and colour, and the origins that may embed the portal."""

import contextlib
import html
import signal

import pytest

from harness import MailServer, run_hookd, wait_until

NAME = '</title><script>alert(1)</script> "Müller" & Söhne'
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
SVG = b'\xef\xbb\xbf<?xml version="1.0"?>\n<svg><script>alert(1)</script></svg>'
HOST = "https://app.example.com"


@pytest.fixture
def logo(tmp_path):
    file = tmp_path / "logo"
    file.write_bytes(PNG)
    return file


@pytest.fixture(scope="module")
def shared_settings():
    return {"embed_origins": "HTTPS://App.Example.com:443/, http://localhost:3000"}


def check_config(**settings):
    return run_hookd("check-config", database_url="postgresql:///hookd", **settings)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("brand_name", "n" * 101, "longer than 100"),
        ("brand_name", "a\nBcc: b", "one line"),
        ("brand_color", "red; background: url(x)", "not a colour"),
        ("brand_color", "#12345", "not a colour"),
        ("brand_logo_file", "/nothing/here.png", "cannot be read"),
        ("brand_logo_file", __file__, "not a PNG"),
        ("embed_origins", "*", "no wildcards"),
        ("embed_origins", f"{HOST}, https://*.example.com", "origin 2: there are no wildcards"),
        ("embed_origins", "app.example.com", "http"),
        ("embed_origins", f"{HOST}/settings", "only a scheme, a host and a port"),
        ("embed_origins", "http://[::1]:3000", "only a plain name or an IPv4 address"),
        ("embed_origins", "https://a.example;script-src", "origin 1"),
        ("embed_origins", ",".join([HOST] * 33), "more than 32"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(name, value, cause):
    result = check_config(**{name: value})
    assert result.returncode == 1 and name in result.stderr and cause in result.stderr


def test_a_logo_has_a_limit(logo):
    logo.write_bytes(PNG.ljust(256 * 1024 + 1))
    assert "larger than 256KiB" in check_config(brand_logo_file=logo).stderr


def test_the_page_has_the_brand_as_text_and_a_reload_reads_the_logo_again(start_hookd, logo):
    file = logo.with_name("hookd.conf")
    file.write_text(f"brand_logo_file = {logo}\nbrand_color = #0A7 # green\n")
    hookd = start_hookd(arguments=["--config", file], brand_name=NAME)
    client = hookd.client(key=None)
    page = client.get("/").body.decode()
    assert f"<title>{NAME}</title>" in html.unescape(page) and "<script>" not in page
    assert 'content="#00aa77"' in page and "hookd" not in page
    first = client.get("/logo")
    assert (first.headers["content-type"], first.body) == ("image/png", PNG)

    logo.write_bytes(SVG)
    hookd.process.send_signal(signal.SIGHUP)
    hookd.wait_for_log("changed: brand_logo_file")
    second = client.get("/logo", headers={"If-None-Match": first.headers["etag"]})
    assert (second.headers["content-type"], second.body) == ("image/svg+xml", SVG)
    assert "sandbox" in second.headers["content-security-policy"]


def preflight(client, origin):
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "PATCH",
        "Access-Control-Request-Headers": "authorization",
    }
    return client.request("OPTIONS", "/v1/endpoints/ep_1", headers=headers)


def test_by_default_no_origin_may_frame_or_call(hookd, api):
    assert "frame-ancestors 'none';" in api.get("/").headers["content-security-policy"]
    for answer in preflight(api, HOST), api.get("/v1/whoami", headers={"Origin": HOST}):
        assert "access-control-allow-origin" not in answer.headers
    api.get("/catalogue").problem(404)
    api.get("/catalogue.json").problem(404)


def test_named_origins_may_frame_and_call(shared_hookd):
    stranger = shared_hookd.client(key=None)
    policy = stranger.get("/").headers["content-security-policy"]
    assert f"frame-ancestors {HOST} http://localhost:3000;" in policy and "unsafe" not in policy

    asked = preflight(stranger, HOST)
    assert asked.status == 204 and "PATCH" in asked.headers["access-control-allow-methods"]
    assert asked.headers["access-control-allow-headers"] == "authorization"
    for client, path in (shared_hookd.api, "/v1/whoami"), (stranger, "/v1/keys"), (stranger, "/x"):
        headers = client.get(path, headers={"Origin": HOST}).headers
        assert (headers["access-control-allow-origin"], headers["vary"]) == (HOST, "Origin")
        assert "access-control-allow-credentials" not in headers


@pytest.mark.parametrize(
    "origin", [f"{HOST}.other.example", f"{HOST}:8443", HOST[:-1], "http://app.example.com", "null"]
)
def test_a_similar_origin_may_not(shared_hookd, origin):
    api = shared_hookd.api
    for answer in preflight(api, origin), api.get("/v1/whoami", headers={"Origin": origin}):
        assert "access-control-allow-origin" not in answer.headers


def test_mail_has_the_brand_and_keeps_strangers_text_as_text(start_hookd, receiver, logo):
    receiver.script(400)
    with contextlib.closing(MailServer()) as smtp:
        brand = {"brand_name": NAME, "brand_logo_file": logo, "brand_color": "#0a7d5c"}
        api = start_hookd(smtp_url=smtp.url, alert_after_failures=1, **brand).api
        api.create_endpoint(receiver.url, email="ops@acme.test", description="<b>shop</b>")
        api.publish()
        [mail, *_] = wait_until(lambda: smtp.mails)

    assert mail["From"].addresses[0].display_name.startswith("</title>")
    assert mail["Subject"].startswith(f"[{NAME}] Your webhook endpoint")
    alternatives, text, related, page, image = mail.walk()
    assert not any(part.defects for part in (alternatives, related))
    assert text.get_content().endswith(f"-- \r\n{NAME}\r\n")
    assert "#0a7d5c" in page.get_content() and "<b>shop</b>" in html.unescape(page.get_content())
    assert "<script>" not in page.get_content() and "<b>" not in page.get_content()
    assert image.get_content() == PNG and f"cid:{image['Content-ID'][1:-1]}" in page.get_content()
    for word in "hookd", "tenant", "dead letter":
        assert word not in f"{mail['From']} {text.get_content()}".lower()
