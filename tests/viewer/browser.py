"""Headless Chromium, driven through the few WebDriver commands that the viewer's tests need."""
import http.client
import json
import os
import re
import shutil
import subprocess
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1400,1000"]


class Browser:
    def __init__(self) -> None:
        driver = shutil.which("chromedriver")
        if driver is None:
            raise SystemExit("chromedriver is not on PATH: tools/test installs it, with Chromium")
        self.driver = subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True)
        try:
            ports = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout or [])
            self.port = int(next(filter(None, ports))[1])
            self.session = "/session"
            # Chromium refuses to start its sandbox as root.
            options = {"args": FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])}
            reply = self.call("", {"capabilities": {"alwaysMatch": {"goog:chromeOptions": options}}})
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

    def point_at(self, selector: str, share: float) -> None:
        """Moves the mouse to this share of an element's width."""
        node = self.find(selector)
        width = self.run("arguments[0].scrollIntoView({block: 'center'}); return arguments[0].clientWidth", node)
        move = {"type": "pointerMove", "origin": node, "x": round((share - 0.5) * width), "y": 0}
        self.call("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": [move]}]})

    def errors(self) -> list[str]:
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]
