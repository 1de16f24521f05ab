"""Holds the library's dumps to the format of docs/wire-formats.md, and to what AMD's GpuMemDumpVis needs of it."""
import json
import unittest
from typing import Any

from dumps import APIS, NAMES, dump_path

Json = dict[str, Any]

STATS = dict.fromkeys(["BlockCount", "BlockBytes", "AllocationCount", "AllocationBytes", "UnusedRangeCount"], int)
EXTREMES = dict.fromkeys(["AllocationSizeMin", "AllocationSizeMax", "UnusedRangeSizeMin", "UnusedRangeSizeMax"], int)
POOL = {"Flags": list, "PreferredBlockSize": int, "Blocks": dict, "DedicatedAllocations": list}
ALLOCATION = {"Type": str, "Size": int, "Usage": int}
TYPES = {
    "Vulkan": {"UNKNOWN", "BUFFER", "IMAGE_LINEAR", "IMAGE_OPTIMAL"},
    "Direct3D 12": {"UNKNOWN", "BUFFER", "TEXTURE1D", "TEXTURE2D", "TEXTURE3D"},
}


def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError(f"a key is repeated among {[key for key, _ in pairs]}")
    return members


def load(what: str, api: str) -> Json:
    return json.loads(dump_path(what, api).read_text("utf-8"), object_pairs_hook=without_repeats)


def pools_of(dump: Json) -> list[Json]:
    return [*dump["DefaultPools"].values(), *(pool for pools in dump["CustomPools"].values() for pool in pools)]


def allocations_of(dump: Json) -> list[Json]:
    pools = pools_of(dump)
    ranges = [item for pool in pools for block in pool["Blocks"].values() for item in block["Suballocations"]]
    dedicated = [item for pool in pools for item in pool["DedicatedAllocations"]]
    return [item for item in ranges if item["Type"] != "FREE"] + dedicated


class DumpFormat(unittest.TestCase):
    def check_keys(self, value: Json, required: dict[str, type], optional: dict[str, type]) -> None:
        self.assertEqual({key: type(member) for key, member in value.items()},
                         required | {key: kind for key, kind in optional.items() if key in value})

    def check_sum(self, whole: Json, parts: list[Json]) -> None:
        for stats in (whole, *parts):
            self.check_keys(stats, STATS, EXTREMES)
        for key in STATS:
            self.assertEqual(whole[key], sum(part[key] for part in parts), key)

    def check_summary(self, dump: Json) -> None:
        self.check_keys(dump, {"General": dict, "Total": dict, "MemoryInfo": dict},
                        {"DefaultPools": dict, "CustomPools": dict})
        self.check_keys(dump["General"],
                        {"API": str, "GPU": str, "Allocator": str, "FormatVersion": int, "PaddingBytes": int,
                         "UnixTimeMicroseconds": int},
                        {"Virtual": bool, "EstimatedBudget": bool})
        self.assertIn(dump["General"]["API"], TYPES)
        self.check_sum(dump["Total"], [heap["Stats"] for heap in dump["MemoryInfo"].values()])
        for heap in dump["MemoryInfo"].values():
            self.check_keys(heap, {"Flags": list, "Budget": dict, "Stats": dict, "MemoryPools": dict}, {"Size": int})
            self.check_keys(heap["Budget"], {"BudgetBytes": int, "UsageBytes": int}, {})
            self.check_sum(heap["Stats"], [kind["Stats"] for kind in heap["MemoryPools"].values()])

    def check_block(self, block: Json) -> None:
        end, free = 0, []
        for item in block["Suballocations"]:
            self.assertEqual(item["Offset"], end)
            end += item["Size"]
            if item["Type"] == "FREE":
                self.check_keys(item, {"Offset": int, "Type": str, "Size": int}, {})
                free.append(item["Size"])
        self.assertEqual([block[key] for key in ("TotalBytes", "UnusedBytes", "UnusedRanges", "Allocations")],
                         [end, sum(free), len(free), len(block["Suballocations"]) - len(free)])

    def check_map(self, dump: Json) -> None:
        for pool in pools_of(dump):
            self.check_keys(pool, POOL, {"Name": str})
            self.assertFalse(any("Offset" in item for item in pool["DedicatedAllocations"]))
            for key, block in pool["Blocks"].items():
                self.assertTrue(key.isdigit())
                self.check_block(block)
        for pools in dump["CustomPools"].values():
            self.assertEqual(len({pool["Name"] for pool in pools}), len(pools))
        allocations = allocations_of(dump)
        for item in allocations:
            self.check_keys(item, ALLOCATION, {"Offset": int, "Name": str, "CustomData": str})
            self.assertIn(item["Type"], TYPES[dump["General"]["API"]])
            self.assertTrue(item.get("CustomData", "0").isalnum())
        sizes = [item["Size"] for item in allocations]
        keys = ("AllocationCount", "AllocationBytes", "AllocationSizeMin", "AllocationSizeMax")
        self.assertEqual([dump["Total"].get(key) for key in keys],
                         [len(sizes), sum(sizes), min(sizes, default=None), max(sizes, default=None)])

    def test_maps(self) -> None:
        for api in APIS:
            for what in ("empty", "before", "after", "names", "many", "virtual"):
                with self.subTest(api=api, what=what):
                    dump = load(what, api)
                    self.check_summary(dump)
                    self.check_map(dump)

    def test_a_summary_is_a_map_without_its_pools(self) -> None:
        for api in APIS:
            summary = load("summary", api)
            self.check_summary(summary)
            self.assertNotIn("DefaultPools", summary)
            self.assertEqual(summary["Total"], load("after", api)["Total"])

    def test_names_come_back(self) -> None:
        for api in APIS:
            self.assertCountEqual([item["Name"] for item in allocations_of(load("names", api))], NAMES)


if __name__ == "__main__":
    unittest.main()
