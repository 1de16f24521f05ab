/* Heaps, and what applies to committed resources too: budget, priority and residency. */
#ifndef XH_D3D12_MEMORY_H
#define XH_D3D12_MEMORY_H

#include "d3d12/device.h"

/* A heap's alignment is fixed before its resources are known. Multisampled targets need 4 MiB, and so does a buffer
 * whose address must be aligned above 64 KiB. */
static inline uint64_t xh_d3d12_heap_alignment(xh_contents contents)
{
    return contents == XH_CONTENTS_TEXTURES ? D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT
                                            : D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT;
}

xh_result xh_d3d12_create_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
/* Releases memory->handle and memory->pageable, where they are set. */
void xh_d3d12_destroy_memory(xh_allocator *allocator, const xh_memory *memory);
bool xh_d3d12_query_budget(xh_allocator *allocator, xh_driver_budget *heaps);
xh_result xh_d3d12_set_priority(xh_allocator *allocator, const xh_memory *memory, xh_priority priority);
xh_result xh_d3d12_set_resident(xh_allocator *allocator, const xh_memory *memory, bool resident);

/* Gives new memory the order's priority. On failure the memory is destroyed. */
xh_result xh_d3d12_finish_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);

#endif
