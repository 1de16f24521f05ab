"""Small dumps in the shapes that VMA 3 and D3D12MA 3 write."""
from typing import Any

Json = dict[str, Any]
MIB = 1 << 20

# As with the peers, there are no smallest and largest of a single free range.
STATS: Json = {"BlockCount": 2, "BlockBytes": 72 * MIB, "AllocationCount": 2, "AllocationBytes": 24 * MIB,
               "UnusedRangeCount": 1, "AllocationSizeMin": 8 * MIB, "AllocationSizeMax": 16 * MIB}


def block(allocation: Json) -> Json:
    free = {"Offset": 16 * MIB, "Type": "FREE", "Size": 48 * MIB}
    return {"TotalBytes": 64 * MIB, "UnusedBytes": 48 * MIB, "Allocations": 1, "UnusedRanges": 1,
            "Suballocations": [{"Offset": 0, "Size": 16 * MIB, **allocation}, free]}


def vma() -> Json:
    heap = {"Flags": ["DEVICE_LOCAL"], "Size": 8192 * MIB, "Stats": STATS,
            "Budget": {"BudgetBytes": 6144 * MIB, "UsageBytes": 3072 * MIB},
            "MemoryPools": {"Type 0": {"Flags": ["DEVICE_LOCAL"], "Stats": STATS}}}
    pool = {"Name": "0 - shadows", "PreferredBlockSize": 64 * MIB,
            "Blocks": {"0": {"MapRefCount": 0, **block({"Type": "IMAGE_OPTIMAL", "Usage": 0x24, "Name": "cascade"})}},
            "DedicatedAllocations": [{"Type": "UNKNOWN", "Size": 8 * MIB, "Usage": 0, "CustomData": "00F0"}]}
    return {"General": {"API": "Vulkan", "apiVersion": "1.3.0", "GPU": "Sample GPU"}, "Total": STATS,
            "MemoryInfo": {"Heap 0": heap}, "DefaultPools": {}, "CustomPools": {"Type 0": [pool]}}


def vma_virtual() -> Json:
    stats = STATS | {"BlockCount": 1, "BlockBytes": 64 * MIB, "AllocationCount": 1, "AllocationBytes": 16 * MIB}
    return {"Stats": stats, "Details": block({"CustomData": "00F0"})}


def d3d12ma_tier_1() -> Json:
    """Its heaps have no size or flags, and each of a heap type's three pools lists the same committed resources."""
    committed = [{"Type": "TEXTURE2D", "Size": 8 * MIB, "Usage": 1, "Name": "影"}]
    pools = {f"DEFAULT - {contents}": {"Flags": [2048], "PreferredBlockSize": 64 * MIB, "Blocks": {},
                                       "DedicatedAllocations": committed}
             for contents in ("Buffers", "Textures", "Textures RT/DS")}
    pools["DEFAULT - Buffers"]["Blocks"] = {"0": block({"Type": "BUFFER", "Usage": 0, "Name": "C:\\u00KP"})}
    heap = {"Budget": {"BudgetBytes": 70 * MIB, "UsageBytes": 80 * MIB}, "Stats": STATS,
            "MemoryPools": {"DEFAULT": {"Stats": STATS}}}
    return {"General": {"API": "Direct3D 12", "GPU": "Sample GPU", "ResourceHeapTier": 1}, "Total": STATS,
            "MemoryInfo": {"L1": heap}, "DefaultPools": pools, "CustomPools": {}}
