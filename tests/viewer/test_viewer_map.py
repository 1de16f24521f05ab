"""The viewer's map of blocks: what it paints, and how the mouse and the keyboard move about in it."""
import json
import re
import unittest

import peer_samples
from browser import BACKSPACE, DOWN, END, ENTER, ESCAPE, HOME, LEFT, RIGHT, SHIFT, TAB, UP
from dumps import dump_path
from page import PageTest, saved

GIB = 1 << 30
# For each column of a canvas, the number of pixels that show the background.
UNPAINTED = """const {width, height} = arguments[0];
    const copy = new OffscreenCanvas(width, height).getContext("2d");
    copy.drawImage(arguments[0], 0, 0);
    const {data} = copy.getImageData(0, 0, width, height);
    const columns = Array(width).fill(0);
    for (let i = 0; i < width * height; i++) columns[i % width] += data[4 * i + 3] < 255;
    return columns"""
FOCUSED_BLOCK = "return document.activeElement.matches('canvas') && document.activeElement.ariaLabel"


class Map(PageTest):
    """The virtual dump has one block of 64 GiB: 6 GiB allocated, 10 free, 14 allocated and 34 free."""

    def view(self) -> tuple[str, float]:
        """The length that the zoomed block shows, and its start in GiB."""
        (text,) = self.texts(".zoomed .grow")
        length, start = re.findall(r"Showing (.+) from offset (.+)", text)[0]
        return length, int(start.replace(",", "")) / GIB

    def readout(self) -> str:
        return "".join(self.texts(".readout"))

    def test_a_space_past_32_bits(self) -> None:
        self.open(dump_path("virtual"))
        self.assertEqual(self.texts("#totals .figure"), ["64 GiB", "20 GiB", "2", "44 GiB", "10 GiB"])
        self.assertIn("44 GiB free in 2 ranges, largest 34 GiB", self.texts(".strip")[0])
        columns = self.browser.run(UNPAINTED, self.browser.find("canvas"))
        self.assertEqual([columns[len(columns) * gib // 64] == 0 for gib in (3, 11, 23, 50)], [True, False, True, False])
        self.browser.point_at("canvas", 23 / 64)
        self.assertIn("15,032,385,536 bytes, at offset 17,179,869,184", self.texts("#tip")[0])
        self.browser.point_at("canvas", 11 / 64)
        self.assertIn("Free · 10 GiB", self.texts("#tip")[0])

    def test_a_full_block_is_solid_at_each_zoom(self) -> None:
        self.open(dump_path("many"))
        self.assertRegex(self.texts(".strip > .row")[0], r"allocations · (full|[\d.]+ (B|KiB) free in .*)$")
        for _ in range(3):
            self.assertEqual(max(self.browser.run(UNPAINTED, self.browser.find("canvas"))), 0)
            self.browser.click_at("canvas", 0.3)

    def test_a_nearly_full_block_gives_its_free_bytes(self) -> None:
        ranges = [{"Offset": i << 20, "Type": "BUFFER", "Size": (1 << 20) - 16} for i in range(12)]
        dump = peer_samples.vma_virtual() | {"Details": {"TotalBytes": 12 << 20, "Suballocations": ranges}}
        self.open(saved(json.dumps(dump).encode()))
        self.assertIn("192 B free in 12 ranges, largest 16 B", self.texts(".strip")[0])
        self.assertEqual(self.texts("#totals .figure")[4], "176 B")
        self.assertEqual(max(self.browser.run(UNPAINTED, self.browser.find("canvas"))), 0)

    def test_a_click_zooms_and_the_tooltip_follows(self) -> None:
        self.open(dump_path("virtual"))
        self.browser.click_at("canvas", 17 / 64)
        self.assertEqual(self.view()[0], "8 GiB")
        self.assertIn("14 GiB", self.texts("#tip")[0])
        self.browser.point_at("canvas", 17 / 64 + 0.01)
        self.assertIn("14 GiB", self.texts("#tip")[0])
        self.browser.point_at("canvas", 0.05)
        self.assertIn("Free · 10 GiB", self.texts("#tip")[0])
        self.browser.act_on(".zoomed button", "click")
        self.assertEqual(self.texts(".zoomed"), [])

    def test_the_wheel_zooms_and_a_drag_moves(self) -> None:
        self.open(dump_path("virtual"))
        self.browser.turn_wheel("canvas", 0.5, -240)
        self.assertEqual(self.view()[0], "16 GiB")
        self.assertAlmostEqual(self.view()[1], 24, delta=0.2)
        self.assertIn("Free · 34 GiB", self.texts("#tip")[0])
        self.browser.drag("canvas", 0.25, 0.75)
        self.assertEqual(self.view()[0], "16 GiB")
        self.assertAlmostEqual(self.view()[1], 16, delta=0.2)
        self.browser.turn_wheel("canvas", 0.5, 240)
        self.assertEqual(self.texts(".zoomed"), [])

    def test_the_wheel_still_scrolls_past_a_whole_block(self) -> None:
        self.open(dump_path("many"))
        self.browser.turn_wheel("canvas", 0.5, 120)
        self.browser.run("return new Promise(resolve => scrollY > 0 ? resolve() : onscroll = () => resolve())")
        self.assertEqual(self.texts(".zoomed"), [])

    def test_the_keyboard_alone(self) -> None:
        self.open(dump_path("virtual"))
        for _ in range(8):
            if not self.browser.run(FOCUSED_BLOCK):
                self.browser.press(TAB)
        self.assertIn("Block 0 · 64\xa0GiB", self.browser.run(FOCUSED_BLOCK))
        for keys, text in [(RIGHT, "6 GiB"), (RIGHT, "Free · 10 GiB"), (END + LEFT, "14 GiB")]:
            self.browser.press(keys)
            self.assertIn(text, self.readout())
        self.browser.press("+" + ENTER + "-")
        self.assertEqual(self.view()[0], "16 GiB")
        self.browser.press(HOME)
        self.assertEqual(self.view()[1], 0)
        self.browser.press(RIGHT, holding=SHIFT)
        self.assertEqual(self.view(), ("16 GiB", 8))
        self.browser.press(ESCAPE)
        self.assertEqual((self.texts(".zoomed"), self.readout()), ([], ""))

    def test_the_arrows_go_from_block_to_block(self) -> None:
        self.open(dump_path("many"))
        self.browser.click_at("canvas", 0.5)
        self.browser.press(DOWN + DOWN + UP)
        self.assertIn("Block 1 ·", self.browser.run(FOCUSED_BLOCK))

    def test_clearing_a_search_keeps_the_place(self) -> None:
        where = "return document.querySelector('.strip:has(.readout p)').getBoundingClientRect().top"
        self.open(dump_path("many"))
        self.search("087654")
        self.browser.act_on("#largest td button", "click")
        view, top = self.view(), self.browser.run(where)
        self.browser.act_on("#search", "click")
        self.browser.press(END + BACKSPACE * 6)
        self.assertGreater(len(self.texts("canvas")), 10)
        self.assertEqual(self.view(), view)
        self.assertIn("mesh 087654", self.readout())
        self.assertAlmostEqual(self.browser.run(where), top, delta=3)

    def test_a_changed_row_leads_to_its_place(self) -> None:
        self.compare()
        for row, text, is_gone in [(2, "terrain · Buffer · 8 MiB", False), (4, "menu · Buffer · 2 MiB", True),
                                   (3, "boss · Buffer · 4 MiB", False)]:
            self.browser.click_at(f"#changes tr:nth-child({row}) td:last-child", 0.5)
            self.assertIn(text, self.readout())
            self.assertTrue(self.browser.run(FOCUSED_BLOCK))
            self.assertEqual(dump_path("before").name in self.texts("#map")[0], is_gone)


if __name__ == "__main__":
    unittest.main()
