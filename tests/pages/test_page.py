import shutil

import pytest
from numpy.testing import assert_allclose

from facepin import Scheme

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=20_000)

NOSE = [150, 150]  # as proposed in a.png and c.png


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


class Tab:
    """The page as a user works it, in the photo's coordinates."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        expect(self.page.locator("body")).to_have_attribute("aria-busy", "false")
        self.page.evaluate("async () => (await import('./main.js')).editor.saver.settled()")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def spot(self, point):
        script = "async (point) => (await import('./main.js')).editor.view.toScreen(point)"
        x, y = self.page.evaluate(script, list(point))
        canvas = self.page.locator("#canvas").bounding_box()
        return canvas["x"] + x, canvas["y"] + y

    def click(self, point):
        self.page.mouse.click(*self.spot(point))
        self.settle()

    def drag(self, start, end):
        start, end = self.spot(start), self.spot(end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()
        self.settle()

    def shows(self, element, text):
        expect(self.page.locator(f"#{element}")).to_contain_text(text)


@pytest.fixture
def visit(browser):
    context, errors, requests = browser.new_context(), [], []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requests.append(request.url.startswith(address)))
        page.goto(address)
        tab = Tab(page)
        tab.settle()
        return tab

    yield open_tab
    context.close()
    assert not errors
    assert all(requests)


def test_correct_confirm_and_undo(served, visit, saved):
    tab = visit(served())
    tab.shows("name", "c.png")
    tab.drag(NOSE, [155.2, 146.6])
    (face,) = saved()["c.png"]
    assert_allclose(face["landmarks"][2], [155.2, 146.6], atol=0.2)
    assert face["model_labelled"]
    tab.press("Control+z", "ArrowRight", "Shift+ArrowUp")
    assert saved()["c.png"][0]["landmarks"][2] == [151, 149.9]
    tab.press("h")
    assert saved()["c.png"][0]["landmarks"][2] is None
    tab.press("Enter")
    tab.shows("name", "a.png")
    tab.shows("progress", "1 of 4 photos done")
    assert not {"model_labelled", "score"} & set(saved()["c.png"][0])
    tab.press("Control+z")
    tab.shows("name", "c.png")
    assert saved()["c.png"][0]["model_labelled"]
    tab.press("Control+Shift+z")
    tab.page.reload()
    tab.settle()
    tab.shows("state", "Confirmed")
    tab.press(".", ".", "h")
    assert saved()["c.png"][0]["landmarks"][2] == [151, 149.9]


def test_zoom_pan_and_magnifier(served, visit, saved):
    tab = visit(served())
    tab.click(NOSE)
    before, eye = tab.spot(NOSE), tab.spot([130, 130])
    tab.page.mouse.wheel(0, -300)
    tab.page.wait_for_timeout(200)
    assert_allclose(tab.spot(NOSE), before, atol=1.5)
    assert tab.spot([130, 130])[0] < eye[0] - 30
    tab.drag([160, 150], [165, 150])
    assert tab.spot(NOSE)[0] > before[0] + 20
    magnifier = tab.page.locator("#magnifier").bounding_box()
    x, y = magnifier["x"] + magnifier["width"] / 2, magnifier["y"] + magnifier["height"] / 2
    tab.page.mouse.click(x + 2, y)
    tab.settle()
    assert 0 < saved()["c.png"][0]["landmarks"][2][0] - 150 < 0.2


def test_faces_are_added_and_deleted_and_photos_are_passed(served, visit, saved):
    tab = visit(served())
    tab.press("n", "n", "p")
    tab.shows("name", "a.png")
    tab.press("n", "Delete")
    assert [face["box"] for face in saved()["b.png"]] == [[20, 20, 120, 120]]
    tab.press("n", "a")
    tab.drag([50, 50], [150, 150])
    (face,) = saved()["d.png"]
    assert_allclose(face["landmarks"][2], [100, 100], atol=10)
    tab.drag(face["box"][2:], [160, 170])
    assert_allclose(saved()["d.png"][0]["box"], [50, 50, 160, 170], atol=1)
    tab.press("Delete", *["Enter"] * 4)
    expect(tab.page.locator("#finished")).to_be_visible()
    assert saved()["d.png"] == []


def test_a_new_scheme_is_placed_once_and_names_stay_text(photos, served, visit, saved):
    (photos / "b.png").rename(photos / "<i>b.png")
    tab = visit(served(scheme=Scheme.from_dict(["nose_tip", "<b>x</b>", "ear"])))
    tab.page.get_by_title("<i>b.png").click()
    tab.shows("name", "<i>b.png")
    tab.settle()
    tab.press("Enter")  # refused: two points are not placed
    tab.shows("hint", "Click where <b>x</b> is")
    tab.click([280, 80])
    tab.press("h", "Enter")
    small, large = saved()["<i>b.png"]
    assert "model_labelled" not in large
    assert_allclose(small["landmarks"][:2], [[70, 70], [70, 30]], atol=0.5)
    assert small["model_labelled"]
    assert tab.page.locator("b, i").count() == 0


@pytest.mark.parametrize(("choice", "eye"), [("theirs", [131, 130]), ("mine", [130, 131])])
def test_two_tabs_cannot_overwrite_each_other_silently(served, visit, saved, choice, eye):
    address = served()
    first, second = visit(address), visit(address)
    first.press("ArrowRight")
    second.page.keyboard.press("ArrowDown")
    expect(second.page.locator("#conflict")).to_be_visible()
    assert saved()["c.png"][0]["landmarks"][0] == [131, 130]
    second.page.click(f"button[value={choice}]")
    second.settle()
    assert saved()["c.png"][0]["landmarks"][0] == eye
    second.shows("points", f"{eye[0]}.0, {eye[1]}.0")


def test_an_edit_waits_for_a_server_that_is_away(served, visit, saved):
    tab = visit(served())
    # Playwright's own routing starts late, and can let the first request through.
    tab.page.evaluate("() => { window.real = fetch; window.fetch = () => Promise.reject(); }")
    tab.page.keyboard.press("ArrowRight")
    tab.shows("problem", "Not saved")
    tab.page.evaluate("() => { window.fetch = window.real; }")
    tab.settle()
    expect(tab.page.locator("#problem")).to_be_hidden()
    assert saved()["c.png"][0]["landmarks"][0] == [131, 130]
