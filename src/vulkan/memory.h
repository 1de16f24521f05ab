/* VkDeviceMemory: allocating, mapping, flushing, budget and priority. */
#ifndef XH_VULKAN_MEMORY_H
#define XH_VULKAN_MEMORY_H

#include "vulkan/device.h"

/* vkAllocateMemory with `chain` after the dedication, address and priority structures. It does not map. */
xh_result xh_vk_allocate_memory(xh_allocator *allocator, const xh_memory_order *order, const void *chain,
                                xh_memory *memory);
/* Maps it whole if the order asks for that. On failure the memory is freed. */
xh_result xh_vk_map_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);

xh_result xh_vk_create_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
void xh_vk_destroy_memory(xh_allocator *allocator, const xh_memory *memory);
xh_result xh_vk_flush(xh_allocator *allocator, const xh_memory_range *ranges, uint32_t count, bool invalidate);
bool xh_vk_query_budget(xh_allocator *allocator, xh_driver_budget *heaps);
xh_result xh_vk_set_priority(xh_allocator *allocator, const xh_memory *memory, xh_priority priority);

#endif
