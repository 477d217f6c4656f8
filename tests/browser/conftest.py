import shutil
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests import servers
from tests.sounds import encode, mandarin, silence
from tests.stack.programs import Unavailable

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def server(tmp_path_factory, tiny_model):
    with servers.Server(tmp_path_factory.mktemp("console") / "data", f"tiny={tiny_model}", threads=2) as running:
        yield running


@pytest.fixture
def business(server):
    return server.business()


@pytest.fixture(scope="package")
def call():
    """Each of two speakers says the tiny model's sentence, one after the other."""
    turn = np.r_[mandarin(), silence(7)]
    return encode([turn, np.roll(turn, 6 * 16000)])


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Its microphone says the tiny model's sentence, over and over."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise Unavailable("needs chromium on PATH")
    voice = tmp_path_factory.mktemp("voice") / "voice.wav"
    voice.write_bytes(encode(np.r_[silence(0.5), mandarin(), silence(2)]))
    microphone = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={voice}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, "--disable-gpu", *microphone])


@pytest.fixture
def console(browser, server):
    """Opens a page, signed in. Afterwards: no script failed, broke the policy or asked for anything from outside."""
    pages, faults = [], []

    def note_outside(request):
        if not request.url.removeprefix("blob:").startswith(server.url):
            faults.append(request.url)

    def note_error(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def visit(key, address="", **settings):
        page = browser.new_page(**{"locale": "en-GB", "permissions": ["microphone"]} | settings)
        pages.append(page)
        page.set_default_timeout(60_000)
        page.on("request", note_outside)
        page.on("console", note_error)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message))
        page.button = partial(page.get_by_role, "button", exact=True)
        page.goto(f"{server.url}/console#{address}")
        page.locator("input[type=password]").fill(key)
        page.keyboard.press("Enter")
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []
