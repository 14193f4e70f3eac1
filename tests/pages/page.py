import json
import time

EDITOR = "import(new URL('main.js', location.href)).then(({ editor }) => %s)"


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result


class Page:
    """A page as a user works it. Points are in the picture's coordinates."""

    def __init__(self, tab, address):
        self.tab = tab
        self.visit(address)

    def visit(self, address):
        self.tab.visit(address)
        self.settle()

    def settle(self):
        """Until the last action is over, and its edit saved or refused."""
        asks = "!!document.querySelector('#conflict[open], #replace[open]')"
        assert wait_for(lambda: self.tab.evaluate(f"{asks} || document.body.ariaBusy === 'false'"))
        assert wait_for(lambda: self.text("saved") != "Saving\u2026" or self.tab.evaluate(asks))

    def element(self, selector, member):
        return self.tab.evaluate(f"document.querySelector({json.dumps(selector)}).{member}")

    def text(self, element_id):
        return self.element(f"#{element_id}", "textContent")

    def is_open(self, dialog_id):
        return self.element(f"#{dialog_id}", "open")

    def rectangle(self, selector):
        return self.element(selector, "getBoundingClientRect().toJSON()")

    def middle(self, selector):
        box = self.rectangle(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def shows(self, element_id, text):
        assert wait_for(lambda: text in self.text(element_id)), self.text(element_id)

    def spot(self, point):
        """Where a point of the photo is in the window."""
        x, y = self.tab.evaluate(EDITOR % f"editor.view.toScreen({list(point)})")
        canvas = self.rectangle("#canvas")
        return canvas["x"] + x, canvas["y"] + y

    def sees(self, *points):
        canvas = self.rectangle("#canvas")
        return all(
            canvas["left"] < x < canvas["right"] and canvas["top"] < y < canvas["bottom"]
            for x, y in map(self.spot, points)
        )

    def press(self, *keys):
        for key in keys:
            self.tab.press(key)
            self.settle()

    def mouse(self, *steps):
        self.tab.mouse(*steps)
        self.settle()

    def click(self, target, times=1):
        """On a point of the photo, or on the element that a selector names."""
        spot = self.middle(target) if isinstance(target, str) else self.spot(target)
        self.mouse(spot, *["down", "up"] * times)

    def drag(self, start, end):
        self.mouse(self.spot(start), "down", self.spot(end), "up")

    def open(self, name, list_id="photos"):
        selector = f"#{list_id} [title={json.dumps(name)}]"
        self.click_when_there(selector)
        self.shows("name", name)

    def click_when_there(self, selector):
        assert wait_for(lambda: self.tab.evaluate(f"!!document.querySelector({selector!r})"))
        self.click(selector)
