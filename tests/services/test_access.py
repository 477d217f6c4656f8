"""Keys, the walls between businesses, and the limits on requests."""

import re
import socket
from ipaddress import ip_network

import pytest
from voxlane.services.common import outbound
from voxlane.services.common.problems import Problem
from voxlane.services.vad.fetch import s3_location

from tests.servers import until

OPEN = ("/healthz", "/readyz", "/metrics")


def operations(server):
    """Every method and path of the API, with {action} spelled out."""
    for path, methods in server.admin.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            actions = [p["schema"]["enum"] for p in operation.get("parameters", []) if p["name"] == "action"]
            yield from ((method, path.replace("{action}", action)) for action in (actions or [[""]])[0])


def test_every_route_needs_its_own_kind_of_key(server, business):
    with server.session("wrong") as stranger:
        for method, path in operations(server):
            for session in (stranger, business if "/admin/" in path else server.admin):
                assert session.request(method, re.sub("{.*?}", "x", path)).status_code == (200 if path in OPEN else 401)
        assert business.name not in stranger.get("/metrics").text
        assert "https://" not in stranger.get("/docs").text
    assert business.name in server.admin.get("/metrics").text


def test_no_route_shows_or_changes_what_another_business_has(server, business, clip):
    business.put("/v1/hotword-lists/shared", json={"phrases": ["货拉拉"]})
    business.put("/v1/language-models/shared", json={"text": "货拉拉搬家"})
    until(lambda: business.get("/v1/language-models/shared").json()["version"], 120)
    same = {"batch": "shared", "metadata": {"a": "b"}}
    done, failed = business.client.submit(clip, idempotency_key="shared", **same), business.client.submit(b"x", **same)
    assert [business.client.job(job, wait=60)["state"] for job in (done, failed)] == ["done", "failed"]
    server.change(business, lanes=0)
    queued, paused = (business.client.submit(clip, **same) for _ in range(2))
    business.post(f"/v1/jobs/{paused}/pause")
    ids = (done, failed, queued, paused)

    def everything():
        paths = ["jobs", "queue", "usage", "business", "hotword-lists/shared", "language-models", f"jobs/{done}/audio"]
        return [business.get(f"/v1/{path}").content for path in paths]

    before, other = everything(), server.business()
    for method, template in operations(server):
        for path in {template.format(job_id=job_id, name="shared", key_id="x") for job_id in ids}:
            query = {"batch": "shared", "metadata.a": "b"} if path == "/v1/jobs" else {}
            answer = other.request(method, path, params=query)
            assert not any(secret in answer.text for secret in (*ids, "货拉拉", business.name)), path
            if "{" in template and "/admin/" not in template:
                assert answer.status_code == (422 if method == "put" else 404), path
    assert other.get("/v1/usage").json()["jobs"] == sum(other.get("/v1/queue").json()["jobs"].values()) == 0
    for option in ({"lm": "shared"}, {"hotword_lists": "shared"}):
        assert other.post("/v1/jobs", files={"file": clip}, data=option).json()["code"] == "unknown_resource"
    assert (
        other.put("/v1/language-models/x", json={"text": "好", "dev": [{"job_id": done, "text": ""}]}).status_code
        == 422
    )
    assert other.put("/v1/hotword-lists/shared", json={"phrases": ["见面"]}).json()["version"] == 1
    own = other.client.submit(clip, idempotency_key="shared", hotword_lists=["shared"], **same)
    assert [hit.phrase for hit in other.client.result(own).hotwords] == ["见面"]
    assert other.delete("/v1/hotword-lists/shared").status_code == 204
    assert other.delete("/v1/jobs", params={"batch": "shared"}).json() == {"erased": 1}
    assert everything() == before


def test_keys_are_scoped_rotated_revoked_and_never_stored(server, business):
    keys = f"/v1/admin/businesses/{business.name}/keys"
    made = server.admin.post(keys, json={"scopes": ["read"]}).json()
    new = server.admin.post(f"{keys}/{made['id']}/rotate").json()
    with server.session(made["key"]) as old, server.session(new["key"]) as reader:
        assert [session.get("/v1/jobs").status_code for session in (old, reader)] == [200, 200]
        assert [reader.post(path).status_code for path in ("/v1/jobs", "/v1/queue/pause")] == [403, 403]
        server.admin.delete(f"{keys}/{made['id']}")
        server.admin.post(f"{keys}/{made['id']}/rotate")
        assert [session.get("/v1/jobs").status_code for session in (old, reader)] == [401, 200]
    assert not any(new["key"].encode() in path.read_bytes() for path in server.data.glob("ledger*"))


def test_business_add_prints_a_key_that_a_running_server_accepts(server, run_cli):
    result = run_cli("business", "add", "货运", "--lanes", 3, "--data", server.data)
    with server.session(result.stdout.removesuffix("\n")) as session:
        assert session.get("/v1/queue").json()["lanes"]["quota"] == 3
    assert "already" in run_cli("business", "add", "货运", "--data", server.data).stderr


@pytest.mark.parametrize(("line", "size"), [("POST /v1/jobs", 10**8), ("PUT /v1/hotword-lists/a", 10**7)])
def test_an_oversized_body_is_refused_before_it_is_sent(server, business, line, size):
    head = f"{line} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {business.key}\r\nContent-Length: {size}\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_body_of_unknown_length_or_cut_off_leaves_nothing(server, business):
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    for chunks, status in (([start, *[bytes(10**6)] * 21], 413), ([start, b"half"], 422)):
        form = {"Content-Type": "multipart/form-data; boundary=b"}
        assert business.post("/v1/jobs", content=iter(chunks), headers=form).status_code == status
    assert not list((server.data / "objects" / "scratch").iterdir())
    assert business.post("/v1/admin/businesses", json={"name": "x" * 2**21}).status_code == 413


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.169.254",
        "100.100.100.200",
        "168.63.129.16",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "::",
        "fd00::1",
        "fe80::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::1",
        "::10.0.0.1",
    ],
)
def test_a_name_with_one_private_address_is_refused(monkeypatch, address):
    """Only the check runs. Nothing is looked up, and nothing is connected to."""
    addresses = ["93.184.216.34"]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (each, 0)) for each in addresses])
    outbound.check_url("https://audio.example/a.wav", [], needs_tls=True)
    with pytest.raises(Problem, match="https"):
        outbound.check_url("http://audio.example/a.wav", [], needs_tls=True)
    addresses.append(address)
    with pytest.raises(Problem, match="not a public address"):
        outbound.check_url("https://audio.example/a.wav", [], needs_tls=True)
    outbound.check_url("https://audio.example/a.wav", [ip_network(address)], needs_tls=True)


def test_the_address_that_was_checked_is_the_one_connected_to(monkeypatch, site):
    lookups, real = [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: lookups.append(host) or real("127.0.0.1", *a, **k))
    url, allowed = f"http://audio.example:{site.server_port}/a", [ip_network("127.0.0.1")]
    with outbound.request("GET", url, allowed, timeout=5, needs_tls=True) as response:
        assert response.status_code == 200
    assert lookups.count("audio.example") == 1
    assert site.requests[0][1]["Host"] == f"audio.example:{site.server_port}"


def test_urls_and_redirects_reach_only_allowed_addresses(business, site):
    """The server may reach 127.0.0.1. The listener on 127.0.0.2 stands for a private service."""
    with socket.create_server(("127.0.0.2", 0)) as private:
        private.setblocking(False)
        url = f"http://127.0.0.2:{private.getsockname()[1]}/"
        for fields in ({"audio_url": url}, {"audio_url": site.url, "callback_url": url}):
            assert business.post("/v1/jobs", json=fields).json()["code"] == "address_not_allowed"
        site.answers["/a.wav"] = [(302, {"Location": url}, b"")]
        job = business.client.job(business.client.submit(audio_url=f"{site.url}/a.wav"), wait=60)
        assert job["error"]["code"] == "address_not_allowed"
        with pytest.raises(BlockingIOError):
            private.accept()
    assert business.post("/v1/jobs", json={"audio_url": "file:///a.wav"}).json()["code"] == "invalid_request"


@pytest.mark.parametrize("url", ["s3://b/team-two/a", "s3://b/team/../other/a", "s3://bb/team/a", "s3://b/a"])
def test_an_s3_grant_ends_at_its_folder(url):
    assert s3_location("s3://b/team/a b.wav", ["s3://b/team"]) == ("b", "team/a b.wav")
    with pytest.raises(Problem, match="outside"):
        s3_location(url, ["s3://b/team"])
