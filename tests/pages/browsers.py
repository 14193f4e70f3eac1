"""Chromium and Firefox behind one small interface.

Playwright drives only its own build of Firefox, so the system's is driven through WebDriver BiDi.
A mouse step is a spot (x, y), "down" or "up". The clicks of one call count as a double click.
"""

import base64
import json
import re
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

SIZE = 1280, 720


@contextmanager
def chromium(executable):
    """Yields a function that opens a tab."""
    with sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=executable).new_context()
        yield lambda: ChromiumTab(context.new_page())


class ChromiumTab:
    def __init__(self, page):
        self._page, self.errors = page, []
        page.on("pageerror", self.errors.append)
        page.on("dialog", lambda dialog: dialog.accept())
        self.evaluate, self.press, self.close = page.evaluate, page.keyboard.press, page.close

    def visit(self, address):
        self._page.goto("about:blank")
        self._page.goto(address)

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def screenshot(self, path):
        self._page.screenshot(path=path)

    def mouse(self, *steps):
        mouse, clicks = self._page.mouse, 0
        for step in steps:
            if step in ("down", "up"):
                clicks += step == "down"
                getattr(mouse, step)(click_count=max(clicks, 1))
            else:
                mouse.move(*step)

    def wheel(self, spot, pixels):
        self._page.mouse.move(*spot)
        self._page.mouse.wheel(0, pixels)

    def touch(self, *frames):
        """Each frame has the spots of the fingers that are down."""
        session, fingers = self._page.context.new_cdp_session(self._page), 0
        for frame in [*frames, []]:
            kind = "touchStart" if len(frame) > fingers else "touchMove" if frame else "touchEnd"
            points = [{"id": i, "x": x, "y": y} for i, (x, y) in enumerate(frame)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            fingers = len(frame)


@contextmanager
def firefox(executable):
    """Yields a function that opens a tab."""
    with TemporaryDirectory() as profile:
        # Without names or a proxy, its background services can reach nothing.
        offline = 'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);'
        Path(profile, "user.js").write_text(offline)
        command = [executable, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with Popen(command, stdout=DEVNULL, stderr=PIPE, text=True) as process:
            try:
                addresses = (re.search(r"ws://\S+", line) for line in process.stderr)
                address = next(filter(None, addresses))[0]
                with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                    session = BidiSession(socket)
                    yield lambda: FirefoxTab(session)
            finally:
                process.terminate()


class BidiSession:
    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(timeout=120))).get("id") != number:
            if message["params"].get("type") == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


_KEY_NAMES = {"Backspace": 3, "Enter": 6, "Shift": 8, "Control": 9, "Escape": 12, "Delete": 23}
_KEY_NAMES |= {"ArrowLeft": 18, "ArrowUp": 19, "ArrowRight": 20, "ArrowDown": 21}
_KEYS = {name: chr(0xE000 + code) for name, code in _KEY_NAMES.items()}


class FirefoxTab:
    def __init__(self, session):
        self._session, self.errors = session, session.errors
        self._context = session.send("browsingContext.create", type="window")["context"]
        self.resize(*SIZE)

    def _send(self, method, **params):
        return self._session.send(method, context=self._context, **params)

    def _perform(self, *sources):
        self._send("input.performActions", actions=sources)

    def visit(self, address):
        for url in ("about:blank", address):
            self._send("browsingContext.navigate", url=url, wait="complete")

    def close(self):
        self._send("browsingContext.close")

    def resize(self, width, height):
        self._send("browsingContext.setViewport", viewport={"width": width, "height": height})

    def screenshot(self, path):
        Path(path).write_bytes(
            base64.b64decode(self._send("browsingContext.captureScreenshot")["data"])
        )

    def evaluate(self, expression):
        answer = self._session.send(
            "script.evaluate",
            expression=f"(async () => JSON.stringify((await ({expression})) ?? null))()",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def press(self, chord):
        keys = [_KEYS.get(name, name) for name in chord.split("+")]
        actions = [{"type": "keyDown", "value": key} for key in keys]
        actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self._perform({"type": "key", "id": "keys", "actions": actions})

    def mouse(self, *steps):
        self._perform({"type": "pointer", "id": "mouse", "actions": list(map(_action, steps))})

    def wheel(self, spot, pixels):
        x, y = map(round, spot)
        scroll = {"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": pixels}
        self._perform({"type": "wheel", "id": "wheel", "actions": [scroll]})

    def touch(self, *frames):
        sources = []
        for finger in range(len(frames[-1])):
            actions, is_down = [], False
            for frame in frames:
                touches = finger < len(frame)
                actions.append(_action(frame[finger] if touches else None))
                actions.append(_action("down" if touches and not is_down else None))
                is_down = touches
            source = {"type": "pointer", "id": f"finger {finger}"}
            source |= {"parameters": {"pointerType": "touch"}, "actions": [*actions, _action("up")]}
            sources.append(source)
        self._perform(*sources)


def _action(step):
    if step is None:
        return {"type": "pause"}
    if step in ("down", "up"):
        return {"type": f"pointer{step.title()}", "button": 0}
    return {"type": "pointerMove", "x": round(step[0]), "y": round(step[1])}
