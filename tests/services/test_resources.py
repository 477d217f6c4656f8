import gzip
import json

import pytest

from tests.servers import until
from voxlane import ServerError

SAID = "货拉拉搬家又快又好我们明天上午在北京见面"
TEXT = "货拉拉搬家，又快又好。\n我们明天上午在北京见面。\n请打给$CONTACT。\n"


def built(business, name):
    return until(
        lambda: (
            (view := business.get(f"/v1/language-models/{name}").json())["versions"][-1]["state"] != "building" and view
        ),
        120,
    )


def hits(business, job_id):
    return [hit.phrase for hit in business.client.result(job_id).hotwords]


def test_a_job_keeps_the_list_version_it_was_submitted_with(business, clip):
    business.put("/v1/hotword-lists/words", content="热词,权重\r\n货拉拉,1\r\n".encode("gbk"))
    business.post("/v1/queue/pause")
    pinned = business.client.submit(clip, hotword_lists=["words"], hotwords=["见面"])
    assert business.put("/v1/hotword-lists/words", json={"phrases": ["搬家"]}).json()["version"] == 2
    assert business.delete("/v1/hotword-lists/words").json()["code"] == "in_use"
    newer = business.client.submit(clip, hotword_lists=["words"])
    business.post("/v1/queue/resume")
    assert (hits(business, pinned), hits(business, newer)) == (["货拉拉", "见面"], ["搬家"])
    assert business.post("/v1/hotword-lists/words/rollback").json()["version"] == 1
    assert business.get("/v1/hotword-lists/words").json()["phrases"] == [{"phrase": "货拉拉", "weight": 1}]
    assert business.delete("/v1/hotword-lists/words").status_code == 204
    assert business.get("/v1/hotword-lists").json() == []


def test_a_bad_list_is_refused_with_its_line(business):
    detail = business.put("/v1/hotword-lists/words", files={"file": "尾板,1\n高栏,heavy\n".encode()}).json()["detail"]
    assert detail.startswith("the file, line 2")


def test_enforced_options_cannot_be_switched_off(server, business, clip):
    business.put("/v1/hotword-lists/brand", json={"phrases": ["货拉拉"]})
    server.change(business, defaults={"punct": False}, enforced={"redact": True, "hotword_lists": ["brand"]})
    job_id = business.client.submit(clip, redact=False, hotword_lists=[], hotwords={"货拉拉": -5})
    options = business.client.job(job_id)["options"]
    assert (options["redact"], options["punct"], hits(business, job_id)) == (True, False, ["货拉拉"])
    assert server.change(business, defaults={"lm": "missing"}).json()["code"] == "unknown_resource"


def test_a_model_is_upgraded_one_business_at_a_time_and_rolled_back(server, business, clip):
    other = server.business()
    server.change(business, defaults={"model": "next"})
    assert ["北京" in each.client.transcribe(clip).text for each in (business, other)] == [False, True]
    server.change(business, defaults={"model": None})
    assert "北京" in business.client.transcribe(clip).text


def test_a_language_model_is_built_tuned_and_used(server, business, clip):
    heard = business.client.submit(clip)
    business.client.result(heard)
    dev = {"dev": json.dumps([{"job_id": heard, "text": SAID}])}
    assert (
        business.put("/v1/language-models/ours", files={"file": gzip.compress(TEXT.encode())}, data=dev).status_code
        == 202
    )
    (version,) = built(business, "ours")["versions"]
    assert (version["state"], version["slots"]) == ("ready", ["CONTACT"])
    assert "0.00% after" in version["report"][0]
    assert business.client.transcribe(clip, lm="ours", punct=False, slots={"CONTACT": ["王明"]}).text == SAID
    with pytest.raises(ServerError, match="other units"):
        business.client.submit(clip, lm="ours", model="next")

    business.put("/v1/language-models/ours", content=b"\n\n")
    view = built(business, "ours")
    assert (view["version"], view["versions"][1]["state"]) == (1, "failed")
    assert str(server.data) not in view["versions"][1]["error"]
