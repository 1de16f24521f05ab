"""What the viewer reads, lists, finds and compares."""
import gzip
import json
import unittest
from pathlib import Path

import peer_samples
from dumps import APIS, NAMES, dump_path
from page import PageTest, saved

# Gives the texts that are cut off, or that reach past the window.
CUT_OFF = """return [...document.querySelectorAll("body *")].filter(node => node.checkVisibility() && (
    node.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
    (node.clientWidth > 0 && node.scrollWidth > node.clientWidth + 1))).map(node => node.textContent)"""


def text_of(what: str) -> str:
    return dump_path(what).read_text("utf-8")


def without_time(what: str) -> str:
    dump = json.loads(text_of(what))
    del dump["General"]["UnixTimeMicroseconds"]
    return json.dumps(dump)


class Viewer(PageTest):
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
        self.assertEqual(self.texts("#totals .figure"), ["0 B", "0 B", "0", "0 B", "0 B"])

    def test_names_stay_text_and_can_be_found(self) -> None:
        self.open(dump_path("names"))
        self.assertEqual([row[0] for row in self.rows("largest")], NAMES)
        for query, name in [("<IMG", NAMES[0]), ('"hi" \\', NAMES[1]), ("地形", NAMES[3]), ("cafe\u0301", NAMES[4]),
                            ("line break", NAMES[2]), ("two  spaces", NAMES[7]), ("two spaces", NAMES[7])]:
            self.search(query)
            self.assertEqual([row[0] for row in self.rows("largest")], [name])
        self.open(dump_path("empty"), "compare")
        self.search("src=")
        self.assertEqual(self.rows("changes")[0][0], NAMES[0])
        self.assertEqual(self.browser.run("return document.images.length"), 0)

    def test_the_difference_between_two_dumps(self) -> None:
        self.compare()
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

    def test_an_unnamed_allocation_is_found_as_it_is_shown(self) -> None:
        self.open(dump_path("before"))
        self.search("Unnamed")
        self.assertCountEqual([row[:2] for row in self.rows("largest")], [["unnamed", "Texture"], ["unnamed", "Buffer"]])

    def test_a_search_does_not_deny_the_differences(self) -> None:
        self.open(dump_path("after"))
        self.search("albedo")
        self.open(dump_path("before"), "compare")
        self.assertIn("3 differences, of which the search for “albedo” matches none", self.texts("#changes")[0])
        self.browser.act_on("#changes p button", "click")
        self.assertEqual(len(self.rows("changes")), 3)
        self.search("boss")
        self.assertEqual([row[0] for row in self.rows("changes")], ["boss"])
        self.open(dump_path("after"), "compare")
        self.assertIn("No allocations differ", self.texts("#changes")[0])

    def test_dumps_carry_their_order_whatever_the_files_say(self) -> None:
        files = [("before.json", text_of("after"), 1000), ("z.json", text_of("before"), 2000)]
        for dropped in (files, files[::-1]):
            self.drop(*dropped)
            self.assertEqual(self.rows("changes")[0][-1], "+8 MiB")
            self.assertEqual(self.texts("#changes > .bad"), [])
        self.open(dump_path("before"))
        self.open(dump_path("after"), "compare")
        self.assertEqual(self.rows("changes")[0][-1], "+8 MiB")

    def test_an_order_that_is_guessed_says_so(self) -> None:
        for before, after, source in [(("before", 2000), ("after", 1000), "names"), (("b", 1000), ("a", 2000), "times"),
                                      (("9", 1000), ("10", 1000), "names")]:
            self.drop((before[0], without_time("before"), before[1]), (after[0], without_time("after"), after[1]))
            self.assertEqual(self.rows("changes")[0][-1], "+8 MiB")
            self.assertIn(f"a guess from the files’ {source}", self.texts("#changes > .bad")[0])

    def test_two_files_of_one_name_are_told_apart(self) -> None:
        dumps = [json.loads(text_of(what)) for what in ("before", "after")]
        dumps[1]["General"]["UnixTimeMicroseconds"] = dumps[0]["General"]["UnixTimeMicroseconds"] + 90_000_000
        self.drop(*(("dump.json", json.dumps(dump), 1000) for dump in dumps))
        start, end, interval = self.texts(".sides > span")
        self.assertRegex(start, r"^From dump.json written \d{4}-\d\d-\d\d \d\d:\d\d:\d\d$")
        self.assertNotEqual(start[-8:], end[-8:])
        self.assertEqual(interval, "90 s later")
        self.browser.act_on("#changes button", "click")
        self.assertEqual(self.texts(".sides > span")[2], "90 s earlier")

    def test_a_dump_of_crossheap_0_1_opens_whole(self) -> None:
        self.open(Path(__file__).resolve().with_name("dump-0.1.0.json"))
        rows = self.rows("largest")
        self.assertEqual((len(rows), self.texts("#totals .figure")[2]), (8, "8"))
        self.assertEqual(rows[:2], [["terrain", "Buffer", "16 MiB"], ["menu", "Buffer", "2 MiB"]])
        self.open(dump_path("after"), "compare")
        self.assertIn("a guess from", self.texts("#changes > .bad")[0])

    def test_text_wraps_in_a_narrow_window(self) -> None:
        self.open(dump_path("names"))
        self.open(dump_path("before"), "compare")
        self.browser.act_on("#largest tr:last-child button", "click")
        for width in (1100, 400):
            self.assertLess(self.browser.resize(width), width + 120)
            self.assertEqual(self.browser.run(CUT_OFF), [])
            widths = self.browser.run("""return [...document.querySelectorAll("td:has(button)")]
                .map(cell => cell.offsetWidth)""")
            self.assertGreater(min(widths), 150)

    def test_long_names_show_their_ends(self) -> None:
        start = "x" * 5000
        self.drop(("long.json", text_of("names").replace("assets/", start), 0))
        self.assertEqual([row[0][-7:] for row in self.rows("largest")[-2:]], ["_albedo", "_normal"])
        self.assertLess(len(self.rows("largest")[-1][0]), 400)
        self.assertEqual(self.browser.run(CUT_OFF), [])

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
        self.assertIn("3 GiB used", self.texts("#heaps")[0])
        self.assertIn("50% of the 6 GiB budget", self.texts("#heaps")[0])
        self.assertEqual(self.texts("#totals .figure")[3:], ["48 MiB", "0 B"])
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
                self.assertTrue(error.startswith("sample-"))
                self.assertEqual(self.texts("#totals .figure")[0], "64 GiB")


if __name__ == "__main__":
    unittest.main()
