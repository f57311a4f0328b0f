"""The review page, in Chromium."""

import json
import shutil
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from rumorray.engine.ray_serve import free_port
from rumorray.serving.app import create_app
from rumorray.workflows.serve import server_settings
from tests.servers import TOKEN, eventually

pytestmark = pytest.mark.system

MARKUP = '紧急扩散！内部消息 <img src=x onerror="document.title=1"><b>超市的牛奶千万别碰</b>'


@contextmanager
def running(app):
    port = free_port("127.0.0.1", 0)
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="error"))
    (thread := threading.Thread(target=server.run)).start()
    try:
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "Install Chromium, as .ci/run does."
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, anytime_run, tmp_path, start, cascades, rumor):
    """Opens the page of a server that has some cascades, and checks that it stays at home."""
    feeder = start(store=tmp_path / "s.db")
    claim = {"text": MARKUP, "verdict": "false", "denial": "<i>并无此事</i>", "url": "javascript:0"}
    feeder.post("/v1/claims", json=claim)
    viral = rumor | {"id": "a/b#c", "text": MARKUP, "reposts": rumor["reposts"]}
    viral["reposts"] = viral["reposts"] + [{"time": rumor["reposts"][-1]["time"]}] * 200
    for record in [*cascades, viral]:
        feeder.post("/v1/cascades", json=record)

    @contextmanager
    def open_page(width=1300, **options):
        settings = server_settings(anytime_run.folder, options, str(tmp_path / "s.db"))
        with running(create_app(settings)) as url:
            page, asked, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
            page.on("request", lambda request: asked.append(request.url))
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            yield page
            page.close()
            assert [one for one in asked if not one.removeprefix("blob:").startswith(url)] == []
            assert errors == []

    return open_page


def test_a_reviewer_reads_the_evidence_decides_and_exports(open_page):
    with open_page() as page:
        expect(page.locator("#queue")).to_contain_text("spot check")
        page.locator("#queue a").first.click()
        expect(page.locator("blockquote")).to_have_text(MARKUP)
        expect(page.locator(".denial")).to_have_text("<i>并无此事</i>")
        expect(page.locator("main img, aside a")).to_have_count(0)
        for title in ("Probability of a rumor", "Spread", "Weightiest reposts"):
            expect(page.get_by_role("heading", name=title)).to_be_visible()
        expect(page.locator("circle.decision")).to_have_count(1)

        page.get_by_role("button", name="Confirm").click()
        expect(page.locator("#queue")).not_to_contain_text("onerror")
        expect(page.locator("blockquote")).not_to_have_text(MARKUP)
        following = page.locator("blockquote").text_content()
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator("blockquote")).not_to_have_text(following)
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        exported = map(json.loads, download.value.path().read_bytes().splitlines())
        labels = {one["text"]: one["label"] for one in exported}
        assert labels == {MARKUP: "rumor", following: "non-rumor"}


def test_on_a_phone_with_a_token_a_pasted_post_gets_its_verdict(open_page):
    with open_page(width=360, token=TOKEN) as page:
        for token in ("wrong", TOKEN):
            page.get_by_label("token").fill(token)
            page.get_by_role("button", name="Go on").click()
        page.get_by_label("Check a post").fill(MARKUP)
        page.get_by_role("button", name="Check").click()
        expect(page.locator("#verdict .badge")).to_contain_text("warn")
        expect(page.locator("#queue")).to_be_hidden()
        expect(page.locator("#review")).to_be_hidden()
        page.get_by_role("link", name="Cascades").click()
        page.locator("#queue a").first.click()
        expect(page.locator("svg").first).to_be_visible()
        assert page.locator("html").bounding_box()["width"] == 360
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_the_reference_lists_every_route(open_page):
    with open_page() as page:
        page.get_by_role("link", name="API").click()
        expect(page.get_by_role("heading", name="POST /v1/posts")).to_be_visible()
        expect(page.locator("#Post")).to_contain_text("root")
