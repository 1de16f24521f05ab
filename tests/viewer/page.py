"""Uses tools/viewer.html in a headless browser as a person would, and reads what the page then shows."""
import os
import unittest
from pathlib import Path

from browser import Browser
from dumps import dump_path

VIEWER = Path(__file__).resolve().parents[2] / "tools" / "viewer.html"
WAIT_FOR_PAGE = """return new Promise(resolve => {
    const poll = () => document.body.ariaBusy === "false" ? requestAnimationFrame(() => setTimeout(resolve))
                                                          : setTimeout(poll, 5);
    poll();
})"""
DROP = """document.body.ariaBusy = null;
    const dataTransfer = new DataTransfer();
    for (const [name, text, lastModified] of arguments) dataTransfer.items.add(new File([text], name, {lastModified}));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));"""


def saved(content: bytes) -> Path:
    path = Path(f"sample-{os.getpid()}.tmp").resolve()
    path.write_bytes(content)
    return path


class PageTest(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.browser.resize(1400)
        self.browser.visit(VIEWER.as_uri())

    def tearDown(self) -> None:
        self.assertEqual(self.browser.errors(), [])

    def choose(self, path: Path, button: str = "open") -> str:
        """Gives the error that the page shows, or ''."""
        self.browser.run("document.body.ariaBusy = null")
        self.browser.act_on(f"#{button}-file", "value", text=str(path))
        self.browser.run(WAIT_FOR_PAGE)
        return "".join(self.texts("#error"))

    def open(self, path: Path, button: str = "open") -> None:
        self.assertEqual(self.choose(path, button), "")

    def drop(self, *files: tuple[str, str, int]) -> None:
        """Each file is its name, its text and its time in milliseconds."""
        self.browser.run(DROP, *files)
        self.browser.run(WAIT_FOR_PAGE)

    def compare(self) -> None:
        self.open(dump_path("after"))
        self.open(dump_path("before"), "compare")

    def texts(self, selector: str) -> list[str]:
        return self.browser.run("""return [...document.querySelectorAll(arguments[0])]
            .filter(node => node.checkVisibility()).map(node => node.textContent.replaceAll("\xa0", " "))""",
                                selector)

    def rows(self, section: str) -> list[list[str]]:
        return self.browser.run("""return [...document.querySelectorAll(arguments[0])].slice(1)
            .map(row => [...row.cells].map(cell => cell.textContent.replaceAll("\xa0", " ")))""",
                                f"#{section} tr")

    def search(self, text: str) -> None:
        self.browser.act_on("#search", "clear")
        self.browser.act_on("#search", "value", text=text)
