"""Each page of the console, used as a person would, in Chromium."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect
from voxlane.services.common.ledger import load
from voxlane.services.common.ledger.opening import open_ledger
from voxlane.services.common.settings import Settings

from tests.servers import ADMIN_KEY, until
from tests.sounds import encode, mandarin

MARKUP = "<img src=x onerror=alert(1)><b>"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def as_file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def finished(business, name, content, **fields):
    job = business.post("/v1/jobs", files={"file": (name, content)}, data=fields).json()["id"]
    business.client.job(job, wait=120)
    return job


def position(page):
    return int(page.get_by_role("slider").get_attribute("aria-valuenow"))


def test_a_dropped_call_becomes_a_dialogue_whose_words_can_be_heard(console, business, call):
    page = console(business.key)
    page.get_by_label("Extra hotwords").fill("货拉拉")
    dropped = page.evaluate_handle(
        """(hex) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(hex.match(/../g).map((pair) => parseInt(pair, 16)))], "call.wav"));
            return data;
        }""",
        call.hex(),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator(".turn .speaker b")).to_have_text(["Speaker 1", "Speaker 2"])
    expect(page.locator(".lanes svg")).to_have_count(2)
    expect(page.locator(".bar > span")).to_have_text(
        ["Waited for a lane", "Finding speech", "Encoder", "Search", "Punctuation"]
    )
    transcript = business.client.result(page.url.rpartition("/")[2])
    words = [word for segment in transcript.segments for word in segment.words]
    expect(page.locator(".word")).to_have_text([word.word for word in words])
    expect(page.locator(".word.doubtful")).to_have_text([word.word for word in words if word.confidence < 0.7])
    assert re.sub(r"\W", "", "".join(page.locator("mark.word").all_inner_texts())) == "货拉拉" * 2

    page.locator(".turn.channel-1 .word").first.click()
    expect(page.locator(".turn.channel-1 .word.now")).to_be_attached()
    until(lambda: position(page) >= 8)  # it plays on from there
    with page.expect_download() as saved:
        page.button(name="SRT").click()
    assert saved.value.suggested_filename == "call.srt"
    assert "-->" in saved.value.path().read_text("utf-8")

    page.button(name="Erase").click()
    expect(page.get_by_text("No jobs here.")).to_be_visible()


def test_a_job_can_be_reached_and_heard_by_keyboard_alone(console, business, call):
    finished(business, "call.wav", call)
    page = console(business.key, "jobs")

    def tab_to(locator):
        expect(locator).to_be_visible()
        until(lambda: page.keyboard.press("Tab") or locator.evaluate("(it) => it === document.activeElement"), 20)

    tab_to(page.get_by_role("link", name="call.wav"))
    page.keyboard.press("Enter")
    expect(page.locator(".lanes svg")).to_have_count(2)
    tab_to(page.get_by_role("slider"))
    page.keyboard.press("ArrowRight")
    until(lambda: position(page) == 5)
    tab_to(page.locator("button.time").last)
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".turn.channel-1 .word").nth(1)).to_be_focused()
    expect(page.button(name="Pause")).to_be_visible()
    page.keyboard.press("Space")
    expect(page.button(name="Play")).to_be_visible()


def test_a_long_recording_in_a_format_that_browsers_lack_is_fetched_minutes_at_a_time(console, business):
    clip = encode(mandarin(), "mulaw", "pcm_mulaw", 8000)
    job = finished(business, "shift.ul", clip + b"\xff" * (8000 * 1195 - len(clip)) + clip)
    page, starts = console(business.key, f"jobs/{job}"), []
    expect(page.locator(".lanes svg")).to_have_count(1)
    page.on("request", lambda request: starts.extend(map(float, re.findall(r"excerpt\?start=([\d.]+)", request.url))))
    page.locator(".turn").last.locator(".word").first.click()
    expect(page.locator(".position")).to_contain_text("19:5")
    assert len(starts) == 1 and starts[0] > 950

    # Playing runs over the end of one excerpt into the next.
    page.get_by_role("slider").press("Home")
    until(lambda: position(page) < 60)
    waves = page.get_by_role("slider")
    waves.click(position={"x": waves.bounding_box()["width"] - 2, "y": 20})
    if page.button(name="Play").is_visible():
        page.button(name="Play").click()
    until(lambda: position(page) > 241)


def test_a_waiting_job_says_why_and_a_failed_one_what_is_wrong(console, server, business):
    server.change(business, lanes=0)
    page = console(business.key)
    page.get_by_label("Choose a file").set_input_files(as_file("notes.wav", b"not audio at all"))
    expect(page.locator(".why")).to_have_text("All of the business's lanes are busy.")
    page.button(name="Pause").click()
    expect(page.locator(".why")).to_have_text("It is paused.")
    server.change(business, lanes=1)
    page.button(name="Resume").click()
    expect(page.get_by_role("alert")).to_contain_text("not audio")


@pytest.mark.parametrize("as_admin", [False, True])
def test_a_queue_is_paused_resumed_and_retried(console, server, business, call, as_admin):
    finished(business, "good.wav", call)
    bad = finished(business, "bad.wav", b"not audio at all")
    server.change(business, lanes=0)
    business.client.submit(call)
    page = console(ADMIN_KEY if as_admin else business.key, "queue")
    if as_admin:
        page.get_by_role("link", name=business.name, exact=True).click()
    tiles = page.locator(".tile b")
    expect(tiles).to_have_text(["1", "0", "1", "0 / 0"])
    expect(page.get_by_text("Last 30 days: 12 s of audio. Jobs: 1")).to_be_visible()
    page.button(name="Pause queue").click()
    expect(tiles).to_have_text(["0", "1", "1", "0 / 0"])
    expect(page.button(name="Resume queue")).to_be_focused()
    page.button(name="Resume queue").click()
    page.button(name="Retry failed").click()
    expect(tiles).to_have_text(["2", "0", "0", "0 / 0"])
    page.get_by_role("row").filter(has_text="bad.wav").get_by_role("button", name="Pause").click()
    page.button(name="Paused").click()
    expect(page.locator("tbody .name")).to_contain_text(["bad.wav"])
    expect(page.locator("tbody tr")).to_have_count(1)
    assert business.client.job(bad)["state"] == "paused"


def test_a_hotword_list_is_loaded_tried_published_and_rolled_back(console, business, call):
    finished(business, "call.wav", call)
    page = console(business.key, "hotwords")
    page.get_by_label("Phrases").fill("背景, lots")
    page.button(name="Compare").click()
    expect(page.get_by_role("alert")).to_contain_text('line 1: the weight "lots" is not a number')
    sheet = '热词,权重\r\n背景,3\r\n我们,1\r\n"甲,乙",1\r\n'.encode("gbk")
    page.get_by_label("Load a file…").set_input_files(as_file("list.csv", sheet))
    expect(page.get_by_label("Phrases")).to_have_value('phrase,weight\n背景,3\n我们\n"甲,乙"')
    page.button(name="Compare").click()
    expect(page.locator(".verdict")).to_contain_text("0 before, 4 now")
    assert "我们" not in page.locator("ins").all_inner_texts()  # it was right already
    assert "北京" in "".join(page.locator("del").all_inner_texts())
    assert "背景" in "".join(page.locator("ins").all_inner_texts())
    assert (business.get("/v1/hotword-lists").json(), len(business.get("/v1/jobs").json()["jobs"])) == ([], 1)

    page.get_by_label("Name", exact=True).fill("货运")
    page.button(name="Publish").click()
    expect(page.get_by_text("Phrases: 3")).to_be_visible()
    page.get_by_label("Phrases").fill("见面")
    page.button(name="Publish").click()
    page.button(name="Roll back to this").click()
    expect(page.button(name="Use this")).to_be_visible()
    current = business.get("/v1/hotword-lists/货运").json()["phrases"]
    assert [tuple(each.values()) for each in current] == [("背景", 3), ("我们", 1), ("甲,乙", 1)]


def test_a_language_model_is_tried_before_it_is_published_and_leaves_no_draft(console, business, call):
    page = console(business.key, "models")
    page.get_by_label("Text").fill("我们明天上午在北京见面\n" * 50)
    page.get_by_label("Compare on a file…").set_input_files(as_file("call.wav", call))
    expect(page.locator(".verdict")).to_be_visible()
    assert [page.locator(tag).all_inner_texts()[-1] for tag in ("del", "ins")] == ["建", "见"]
    page.get_by_label("Name", exact=True).fill("freight")
    page.button(name="Build and publish").click()
    expect(page.locator(".badge.current")).to_be_visible()
    until(lambda: [each["name"] for each in business.get("/v1/language-models").json()] == ["freight"])


def test_markup_in_names_phrases_and_transcripts_stays_text(console, business, call):
    business.put("/v1/hotword-lists/odd", json={"phrases": [MARKUP]})
    fields = {"batch": MARKUP, "metadata": f'{{"{MARKUP}": "{MARKUP}"}}', "hotwords": MARKUP}
    job = finished(business, MARKUP, call, **fields)
    page = console(business.key, "jobs")

    def with_markup(route):
        transcript = route.fetch().json()
        transcript["segments"][0]["text"] = transcript["segments"][0]["words"][0]["word"] = MARKUP
        transcript["hotwords"] = [{"phrase": MARKUP, "channel": 0, "start": 0, "end": 5}]
        route.fulfill(json=transcript | {"warnings": [MARKUP]})

    page.route("**/transcript?*", with_markup)  # no model says markup
    expect(page.get_by_role("cell", name=MARKUP, exact=True)).to_have_count(2)
    page.get_by_role("link", name=MARKUP).click()
    for place in ("h1", "mark.word", ".why", "dt", "dd"):
        expect(page.locator(place).filter(has_text=MARKUP).first).to_be_visible()
    assert page.url.endswith(job)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("link", name="Hotwords").click()
    page.get_by_role("link", name="odd").click()
    expect(page.get_by_label("Phrases")).to_have_value(f"phrase,weight\n{MARKUP}")
    expect(page.locator("main img")).to_have_count(0)


def test_a_key_shows_only_its_own_business_and_what_its_scopes_allow(console, server, business, call):
    other = server.business()
    theirs = finished(other, "theirs.wav", call)
    other.put("/v1/hotword-lists/their-list", json={"phrases": ["见面"]})
    finished(business, "ours.wav", call)
    page = console("wrong", f"jobs/{theirs}")
    expect(page.get_by_role("alert")).to_have_text("That key is not valid.")
    reader = server.admin.post(f"/v1/admin/businesses/{business.name}/keys", json={"scopes": ["read"]}).json()
    page.get_by_label("API key").fill(reader["key"])
    page.button(name="Sign in").click()
    expect(page.get_by_text("no such job")).to_be_visible()
    for section in ("Hotwords", "Queue", "Jobs"):
        page.get_by_role("link", name=section, exact=True).click()
        expect(page.get_by_role("heading", name=section, exact=True)).to_be_visible()
        assert not re.search(f"theirs|their-list|{other.name}|Publish|Pause queue|Try it", page.inner_text("body"))
    page.get_by_role("link", name="ours.wav").click()
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.get_by_role("slider")).to_have_count(0)

    server.admin.delete(f"/v1/admin/businesses/{business.name}/keys/{reader['id']}")
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_every_page_is_in_chinese_and_fits_a_phone(console, business, call):
    job = finished(business, "很长的文件名" * 8 + ".wav", call)
    business.put("/v1/hotword-lists/货运", json={"phrases": ["见面"]})
    page = console(business.key, locale="zh-CN", **PHONE)
    titles = {"try": "试用", "jobs": "任务", f"jobs/{job}": "已完成", "queue": "队列", "hotwords/货运": "热词"}
    for address, title in (titles | {"models": "语言模型"}).items():
        expect(page.locator(".who")).to_be_visible()
        page.evaluate("(address) => { location.hash = address; }", address)
        expect(page.locator("h1")).to_contain_text(title)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
    page.button(name="English").click()
    page.reload()
    expect(page.locator("h1")).to_have_text("Language models")


def test_replicas_over_time_come_from_the_ledger(console, server, business):
    with closing(open_ledger(Settings(data=server.data))) as ledger:
        for acoustic in (1, 1, 6, 3):
            with ledger.write() as tx:
                load.record(tx, "shared", 60, 0, {"vad": 1, "acoustic": acoustic})
    history = business.get("/v1/replicas").json()["history"]
    assert [sample["replicas"]["acoustic"] for sample in history] == [1, 6, 3]
    page = console(business.key, "queue")
    expect(page.locator(".key")).to_have_text(["Finding speech 1", "Encoder 3"])
    expect(page.get_by_role("img", name="Replicas").locator("path")).to_have_count(2)


def test_speech_into_the_microphone_appears_as_text_and_becomes_a_job(console, server, business):
    page = console(business.key)
    page.get_by_label("Extra hotwords").fill("北京")
    page.button(name="Start speaking").click()
    expect(page.locator(".spoken [aria-live]")).to_contain_text("北京")
    page.button(name="Stop").click()
    page.get_by_role("link", name="Open the job").click()
    expect(page.locator("mark.word").first).to_have_text("北京")
    expect(page.locator(".lanes svg")).to_have_count(1)

    server.change(business, live_lanes=0)
    page.get_by_role("link", name="Try it").click()
    page.button(name="Start speaking").click()
    expect(page.get_by_role("alert")).to_contain_text("lane")
    expect(page.button(name="Start speaking")).to_be_visible()
