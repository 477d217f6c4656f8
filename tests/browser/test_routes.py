"""What the gateway gives the console. These need no browser."""

import json
import re

import numpy as np
import pytest
from voxlane.services.gateway.console import FILES

from tests.sounds import RATE, decode, encode, mandarin, silence


def test_the_files_need_no_key_and_come_with_a_policy_that_forbids_markup_and_outside_requests(server):
    with server.session("none") as stranger:
        for path in ("/console", *(f"/console/{name}" for name in FILES)):
            policy = stranger.get(path).raise_for_status().headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "require-trusted-types-for 'script'" in policy
            assert "unsafe" not in policy
        assert stranger.get("/console/..%2Fserver.py").status_code == 404


def test_every_english_phrase_has_a_chinese_one_with_the_same_blanks():
    sources = "".join(path.read_text("utf-8") for name, path in FILES.items() if name.endswith(".js"))
    used = set(map(json.loads, re.findall(r'\bt\(("(?:\\.|[^"\\])*")', sources)))
    chinese = json.loads(re.search(r"(?s)\{\n.*(?=,\n\};)", FILES["zh.js"].read_text("utf-8"))[0] + "}")
    assert {text: text.count("{}") for text in used} == {text: zh.count("{}") for text, zh in chinese.items()}


@pytest.mark.parametrize(
    ("container", "codec", "channels"),
    [("mp3", "libmp3lame", 2), ("ogg", "libopus", 1), ("adts", "aac", 1), ("flac", "flac", 1), ("wav", "pcm_u8", 6)],
)
def test_an_excerpt_is_the_sound_at_the_time_that_the_transcript_means(business, container, codec, channels):
    file = encode([np.r_[silence(20), mandarin(), silence(3)]] * channels, container, codec)
    job = business.client.submit(file)
    excerpt = decode(business.get(f"/v1/jobs/{job}/excerpt?start=21&seconds=2").content)[0]
    wanted = decode(file)[0][:, 21 * RATE : 23 * RATE]
    assert excerpt.shape == wanted.shape
    assert np.corrcoef(excerpt[-1], wanted[-1])[0, 1] > 0.98
    business.delete(f"/v1/jobs/{job}")


def test_an_excerpt_that_cannot_be_had_names_the_cause(server, business, call):
    good, bad = business.client.submit(call), business.client.submit(b"not audio at all")
    assert "ends before" in business.get(f"/v1/jobs/{good}/excerpt?start=500").json()["detail"]
    assert business.get(f"/v1/jobs/{good}/excerpt?seconds=301").status_code == 422
    assert business.get(f"/v1/jobs/{bad}/excerpt").json()["code"] == "bad_audio"
    reader = server.admin.post(f"/v1/admin/businesses/{business.name}/keys", json={"scopes": ["read"]}).json()["key"]
    with server.session(reader) as session:
        assert session.get(f"/v1/jobs/{good}/excerpt").status_code == 403
