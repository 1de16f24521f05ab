"""A headless browser, driven through the few WebDriver commands that the viewer's tests need.

It is Chromium, or with XH_BROWSER=firefox in the environment, Firefox through geckodriver.
"""
import http.client
import json
import os
import re
import shutil
import subprocess
from typing import Any

IS_FIREFOX = os.environ.get("XH_BROWSER") == "firefox"
CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                  "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage"]
# Chromium refuses to start its sandbox as root.
CAPABILITIES = {"moz:firefoxOptions": {"args": ["-headless"]}} if IS_FIREFOX else {
    "goog:chromeOptions": {"args": CHROMIUM_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])}}
DRIVER = ["geckodriver", "--port=0", "--websocket-port=0"] if IS_FIREFOX else ["chromedriver", "--port=0"]

# WebDriver's codes for keys that have no letter.
TAB, ENTER, SHIFT, ESCAPE, END, HOME = "\ue004", "\ue007", "\ue008", "\ue00c", "\ue010", "\ue011"
LEFT, UP, RIGHT, DOWN, BACKSPACE = "\ue012", "\ue013", "\ue014", "\ue015", "\ue003"


class Browser:
    def __init__(self) -> None:
        if shutil.which(DRIVER[0]) is None:
            raise SystemExit(f"{DRIVER[0]} is not on PATH; tools/test installs only Chromium's")
        self.driver = subprocess.Popen(DRIVER, stdout=subprocess.PIPE, text=True)
        try:
            ports = (re.search(r"(?:successfully on port |Listening on \S+:)(\d+)", line)
                     for line in self.driver.stdout or [])
            self.port = int(next(filter(None, ports))[1])
            self.session = "/session"
            reply = self.call("", {"capabilities": {"alwaysMatch": CAPABILITIES}})
            self.session += "/" + reply["sessionId"]
        except BaseException:
            self.driver.terminate()
            raise

    def close(self) -> None:
        try:
            self.call("", {}, "DELETE")
        finally:
            self.driver.terminate()
            self.driver.wait()

    def call(self, command: str, body: dict[str, Any], method: str = "POST") -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, self.session + command, json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        if response.status != 200:
            raise RuntimeError(f"{command}: {value['message']}")
        return value

    def run(self, script: str, *arguments: Any) -> Any:
        """Runs a function body in the page, and waits for the promise if it returns one."""
        return self.call("/execute/sync", {"script": script, "args": arguments})

    def find(self, selector: str) -> dict[str, str]:
        return self.call("/element", {"using": "css selector", "value": selector})

    def act_on(self, selector: str, action: str, **body: str) -> None:
        (identity,) = self.find(selector).values()
        self.call(f"/element/{identity}/{action}", body)

    def visit(self, url: str) -> None:
        self.call("/url", {"url": url})
        self.run("window.errors = []; addEventListener('error', event => errors.push(event.message))")

    def errors(self) -> list[str]:
        """Only Chromium gives its console, which also tells what the page tried to load."""
        console = [] if IS_FIREFOX else self.call("/se/log", {"type": "browser"})
        return self.run("return window.errors") + [entry["message"] for entry in console]

    def resize(self, width: int) -> int:
        """Gives the width that the page got: Firefox has no window narrower than about 500 pixels."""
        if IS_FIREFOX:
            self.call("/window/rect", {"width": width, "height": 1000})
        else:
            metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
            self.call("/goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": metrics})
        return self.run("return innerWidth")

    def perform(self, device: str, *actions: dict[str, Any]) -> None:
        """Returns once the page has drawn the result."""
        self.call("/actions", {"actions": [{"type": device, "id": device, "actions": actions}]})
        self.run("return new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))")

    def place_in(self, selector: str, share: float) -> dict[str, Any]:
        """The point at this share of an element's width."""
        node = self.find(selector)
        width = self.run("arguments[0].scrollIntoView({block: 'nearest'}); return arguments[0].clientWidth", node)
        return {"origin": node, "x": round((share - 0.5) * width), "y": 0}

    def point_at(self, selector: str, share: float) -> None:
        self.perform("pointer", {"type": "pointerMove", **self.place_in(selector, share)})

    def drag(self, selector: str, start: float, end: float) -> None:
        self.perform("pointer", {"type": "pointerMove", **self.place_in(selector, start)},
                     {"type": "pointerDown", "button": 0}, {"type": "pointerMove", **self.place_in(selector, end)},
                     {"type": "pointerUp", "button": 0})

    def click_at(self, selector: str, share: float) -> None:
        self.drag(selector, share, share)

    def turn_wheel(self, selector: str, share: float, pixels: int) -> None:
        self.perform("wheel", {"type": "scroll", **self.place_in(selector, share), "deltaX": 0, "deltaY": pixels})

    def press(self, keys: str, holding: str = "") -> None:
        strokes = [{"type": move, "value": key} for key in keys for move in ("keyDown", "keyUp")]
        self.perform("key", *({"type": "keyDown", "value": key} for key in holding), *strokes,
                     *({"type": "keyUp", "value": key} for key in holding))
