"""Uses tools/viewer.html in headless Chromium as a person would, and reads what the page then shows."""
import gzip
import json
import unittest
from pathlib import Path

import peer_samples
from browser import Browser
from dumps import APIS, NAMES, dump_path

VIEWER = Path(__file__).resolve().parents[2] / "tools" / "viewer.html"
WAIT_FOR_PAGE = """return new Promise(resolve => {
    const poll = () => document.body.ariaBusy === "false" ? requestAnimationFrame(() => setTimeout(resolve))
                                                          : setTimeout(poll, 5);
    poll();
})"""
DROP = """const dataTransfer = new DataTransfer();
    for (const [name, text, lastModified] of arguments) dataTransfer.items.add(new File([text], name, {lastModified}));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));"""


def saved(content: bytes) -> Path:
    path = Path("sample.tmp").resolve()
    path.write_bytes(content)
    return path


class Viewer(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.browser.call("/url", {"url": VIEWER.as_uri()})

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

    def texts(self, selector: str) -> list[str]:
        return self.browser.run("""return [...document.querySelectorAll(arguments[0])]
            .filter(node => node.checkVisibility()).map(node => node.textContent)""", selector)

    def rows(self, section: str) -> list[list[str]]:
        return self.browser.run("""return [...document.querySelectorAll(arguments[0])].slice(1)
            .map(row => [...row.cells].map(cell => cell.textContent))""", f"#{section} tr")

    def search(self, text: str) -> None:
        self.browser.act_on("#search", "clear")
        self.browser.act_on("#search", "value", text=text)

    def test_a_map_of_each_api(self) -> None:
        for api in APIS:
            self.open(dump_path("before", api))
            self.assertEqual(self.texts("#totals .figure")[2], "8")
            rows = self.rows("largest")
            self.assertEqual(rows[:2], [["terrain", "Buffer", "16 MiB"], ["menu", "Buffer", "2 MiB"]])
            self.assertIn(["colour target", "Target"], [row[:2] for row in rows])
            self.assertIn(["albedo", "Texture"], [row[:2] for row in rows])
            self.assertEqual(sum(title.endswith(" - <i>twin") for title in self.texts("#map h3")), 2)

    def test_a_summary_and_an_empty_allocator(self) -> None:
        self.open(dump_path("summary"))
        self.assertEqual(self.texts("#totals .figure")[2], "9")
        self.assertIn("is a summary", self.texts("#map")[0])
        self.assertEqual(self.texts("#largest"), [])
        self.open(dump_path("empty"))
        self.assertEqual(self.texts("#totals .figure"), ["0 B", "0 B", "0", "0 B", "0%"])

    def test_the_map_of_a_space_past_32_bits(self) -> None:
        self.open(dump_path("virtual"))
        self.assertEqual(self.texts("#totals .figure"), ["64 GiB", "20 GiB", "2", "44 GiB", "23%"])
        is_painted = self.browser.run("""const canvas = document.querySelector("canvas");
            const pixels = canvas.getContext("2d").getImageData(0, 9, canvas.width, 1).data;
            return [3, 11, 23, 50].map(gib => pixels[4 * Math.floor(canvas.width * gib / 64) + 3] > 0)""")
        self.assertEqual(is_painted, [True, False, True, False])
        self.browser.point_at("canvas", 23 / 64)
        self.assertIn("15,032,385,536 bytes, at offset 17,179,869,184", self.texts("#tip")[0])
        self.browser.point_at("canvas", 11 / 64)
        self.assertIn("Free · 10 GiB", self.texts("#tip")[0])
        self.browser.act_on("canvas", "click")
        self.assertIn("Showing 8 GiB", self.texts(".strip button")[0])
        self.browser.act_on(".strip button", "click")
        self.assertEqual(self.texts(".strip button"), [])

    def test_names_stay_text_and_can_be_found(self) -> None:
        self.open(dump_path("names"))
        self.assertEqual([row[0] for row in self.rows("largest")], NAMES)
        for query, name in [("<IMG", NAMES[0]), ('"hi" \\', NAMES[1]), ("地形", NAMES[3]), ("cafe\u0301", NAMES[4])]:
            self.search(query)
            self.assertEqual([row[0] for row in self.rows("largest")], [name])
        self.open(dump_path("empty"), "compare")
        self.search("src=")
        self.assertEqual(self.rows("changes")[0][0], NAMES[0])
        self.assertEqual(self.browser.run("return document.images.length"), 0)

    def test_the_difference_between_two_dumps(self) -> None:
        self.browser.run(DROP, ["a.json", dump_path("after").read_text("utf-8"), 2000],
                         ["b.json", dump_path("before").read_text("utf-8"), 1000])
        self.browser.run(WAIT_FOR_PAGE)
        self.assertEqual(self.rows("changes"), [
            ["terrain", "Buffer", "", "1 → 2", "16 MiB → 24 MiB", "+8 MiB"],
            ["boss", "Buffer", "new", "0 → 1", "0 B → 4 MiB", "+4 MiB"],
            ["menu", "Buffer", "gone", "1 → 0", "2 MiB → 0 B", "−2 MiB"],
        ])
        self.assertIn("+10 MiB", self.texts("#totals .card")[1])
        self.browser.act_on("#changes button", "click")
        self.assertEqual(self.rows("changes")[0][-1], "−8 MiB")
        self.open(dump_path("summary"), "compare")
        self.assertIn("only totals and heaps", self.texts("#changes")[0])

    def test_a_hundred_thousand_allocations(self) -> None:
        self.open(dump_path("many"))
        self.assertEqual(self.texts("#totals .figure")[2], "100,000")
        self.assertLess(self.browser.run("return document.querySelectorAll('*').length"), 2000)
        self.browser.act_on("#largest > button", "click")
        self.assertEqual(len(self.rows("largest")), 100)
        self.search("mesh 054321")
        self.assertEqual([row[0] for row in self.rows("largest")], ["mesh 054321"])
        self.browser.act_on("#largest td button", "click")
        self.browser.point_at("canvas", 0.5)
        self.assertIn("mesh 054321", self.texts("#tip")[0])

    def test_the_dumps_of_vma(self) -> None:
        self.open(saved(json.dumps(peer_samples.vma()).encode()))
        self.assertEqual(self.rows("largest"), [["cascade", "Target", "16 MiB"], ["unnamed", "Memory", "8 MiB"]])
        self.assertIn("50% of the 6 GiB budget", self.texts("#heaps")[0])
        self.assertIn("largest 48 MiB", self.texts("#totals")[0])
        self.open(saved(json.dumps(peer_samples.vma_virtual()).encode()))
        self.assertEqual(self.rows("largest"), [["unnamed", "Memory", "16 MiB"]])

    def test_the_utf_16_of_d3d12ma(self) -> None:
        text = json.dumps(peer_samples.d3d12ma_tier_1(), indent=2)
        self.assertIn("\\u5f71", text)
        text = text.replace("\\u5f71", "\\u5P71")  # as it misspells the digit F
        self.open(saved(f"\ufeff{text}".encode("utf-16-le")))
        self.assertEqual(self.rows("largest"), [["C:\\u00KP", "Buffer", "16 MiB"], ["影", "Target", "8 MiB"]])
        self.assertEqual(self.texts("#heaps .bad"), ["10 MiB over the 70 MiB budget"])

    def test_files_as_people_save_them(self) -> None:
        text = dump_path("names").read_text("utf-8")
        for content in (text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode(), f"{text}\0".encode(),
                        f"\ufeff{text}".encode("utf-16-be"), json.dumps(json.loads(text), sort_keys=True).encode()):
            self.setUp()
            self.open(saved(content))
            self.assertEqual([row[0] for row in self.rows("largest")], NAMES)

    def test_what_is_no_dump_is_named_and_the_last_dump_stays(self) -> None:
        self.open(dump_path("virtual"))
        good = dump_path("virtual").read_bytes()
        for content, cause in [
            (b" \n", "is empty"),
            (good[:len(good) // 2], "is truncated"),
            (good[:-3], "is truncated"),
            (good[:-40] + bytes(4096), "is truncated"),
            (gzip.compress(good), "is a binary file"),
            (good.decode().encode("utf-16-le"), "no byte order mark"),
            (b"<html>", "is not JSON"),
            (good.replace(b",", b";", 1), "is not valid JSON"),
            (b"[1, 2]", "no memory dump"),
            (b'{"name": "package"}', "lacks “General”"),
            (b'{"Total": {"Blocks": 1, "UsedBytes": 5}}', "format of VMA 2"),
            (b'{"General": {"FormatVersion": 2}}', "has format version 2"),
            (good.replace(b'"TotalBytes": ', b'"TotalBytes": -'), "Blocks / 0 / TotalBytes is -68719476736"),
            (good.replace(b'"Offset": 17179869184', b'"Offset": 1'), "runs over"),
        ]:
            with self.subTest(cause):
                error = self.choose(saved(content))
                self.assertIn(cause, error)
                self.assertTrue(error.startswith("sample.tmp "))
                self.assertEqual(self.texts("#totals .figure")[0], "64 GiB")


if __name__ == "__main__":
    unittest.main()
