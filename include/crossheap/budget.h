/* Living within the memory that the system grants: budgets, reserving ahead, priority and residency. */
#ifndef CROSSHEAP_BUDGET_H
#define CROSSHEAP_BUDGET_H

#include "allocation.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_budget {
    uint64_t budget; /* what the process may use, or the heap's cap if that is less; 0 if neither is known */
    uint64_t usage;  /* what it uses, outside crossheap too where the driver tells */
} xh_budget;

/* A heap's budget, from VK_EXT_memory_budget or DXGI; without them, 80% of the heap against this allocator's blocks.
 * Only desc.within_budget and on_pressure heed such an estimate. The driver is asked at most ten times a second, and
 * blocks made or freed since are counted in. All zero for a null allocator or an unknown heap. Any thread. */
XH_API xh_budget xh_get_budget(xh_allocator *allocator, uint32_t heap);

/* Asks the driver now, as after a notice that the budget changed. Null is ignored. Never fails. Any thread. */
XH_API void xh_refresh_budget(xh_allocator *allocator);

/* Creates blocks now, so that room->size more bytes can be allocated with these requirements and this description
 * without waiting for the driver. Padding and fragmentation count against that size. The blocks stay until xh_trim, or
 * until memory runs out. xh_get_buffer_requirements and xh_get_texture_requirements give the other fields. The memory
 * is chosen as by xh_allocate, so for buffers that the CPU writes and shaders read, set XH_LOCATION_DEVICE. Fails as
 * xh_allocate does, and then keeps none of the blocks; XH_ERROR_CONFLICT if `desc` asks for dedicated memory;
 * XH_ERROR_TOO_LARGE above 1 TiB. Any thread: a loading thread is the usual one. */
XH_API xh_result xh_reserve(xh_allocator *allocator, const xh_requirements *room, const xh_allocation_desc *desc);

/* Spends up to `budget_ns` of the engine's idle time on the driver's slow calls, so that frames need not make them. It
 * creates blocks ahead of demand, within the budgets and max_empty_bytes, and returns the empty blocks that recent
 * frames had no use for. Optional: call it once a frame, such as before waiting for the display; 2 ms is plenty. It
 * starts no driver call that it expects to end late, so with under 1 ms it may do nothing. A full heap is no error.
 * XH_ERROR_OUT_OF_HOST_MEMORY or a driver's error only if its first step fails. Any thread, but other threads that call
 * the driver meanwhile may have to wait for it. */
XH_API xh_result xh_use_idle_time(xh_allocator *allocator, uint64_t budget_ns);

/* Changes the priority of a dedicated allocation. XH_ERROR_CONFLICT for one that shares its block;
 * XH_ERROR_UNSUPPORTED without xh_device_info.has_repriority. Any thread. */
XH_API xh_result xh_set_priority(xh_allocation *allocation, xh_priority priority);

/* Says that your commands have finished with an allocation and will not use it before xh_make_resident. It first sees
 * pending transfers through as xh_map does, and later ones are refused. Its contents are kept.
 * A block is evicted once all its allocations are. Evicting twice is the same as once, and an evicted allocation may be
 * freed. XH_ERROR_UNSUPPORTED without xh_device_info.has_residency; XH_ERROR_IN_USE while it is being moved;
 * XH_ERROR_CONFLICT for an alias. Any thread, one at a time for each allocation. */
XH_API xh_result xh_evict(xh_allocation *allocation);

/* Undoes xh_evict, and waits until the memory is back. After XH_ERROR_OUT_OF_DEVICE_MEMORY it is still evicted.
 * Otherwise as xh_evict. */
XH_API xh_result xh_make_resident(xh_allocation *allocation);

#ifdef __cplusplus
}
#endif

#endif
