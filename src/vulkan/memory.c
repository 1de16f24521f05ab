/* VkDeviceMemory: allocating, mapping, flushing, budget and priority. */
#include "vulkan/memory.h"

#include "common/allocation/custom_pool.h"
#include "common/allocation/handle.h"
#include "common/util/error.h"
#include "vulkan/features.h"

/* From 0 to 1, with the API's default of 0.5 in the middle. */
static float priority_value(xh_priority priority)
{
    return 0.5F + 0.25F * (float)priority;
}

static xh_kind dedicated_kind(const xh_request *owner)
{
    if (owner == NULL || owner->resource == 0)
        return XH_KIND_MEMORY;
    return owner->kind != XH_KIND_MEMORY ? owner->kind : owner->foreign_kind;
}

static bool needs_address(const xh_vk_allocator *allocator, const xh_memory_order *order)
{
    const xh_request *owner = order->owner;
    if (!allocator->features.buffer_device_address || dedicated_kind(owner) == XH_KIND_TEXTURE)
        return false;
    return owner == NULL || owner->kind != XH_KIND_BUFFER ||
           (owner->shape.buffer.native_usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
}

#define LACKS(chain, type) (xh_vk_find_in_chain((chain), VK_STRUCTURE_TYPE_##type) == NULL)

xh_result xh_vk_allocate_memory(xh_allocator *allocator, const xh_memory_order *order, const void *chain,
                                xh_memory *memory)
{
    const xh_vk_allocator *self = xh_vk(allocator);
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, order->size, order->memory_type};

    VkMemoryDedicatedAllocateInfo dedication = {.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                .pNext = info.pNext};
    const xh_kind kind = dedicated_kind(order->owner);
    if (kind == XH_KIND_BUFFER)
        dedication.buffer = XH_VK_HANDLE(VkBuffer, order->owner->resource);
    if (kind == XH_KIND_TEXTURE)
        dedication.image = XH_VK_HANDLE(VkImage, order->owner->resource);
    if (kind != XH_KIND_MEMORY && self->features.dedicated_allocation && LACKS(chain, MEMORY_DEDICATED_ALLOCATE_INFO))
        info.pNext = &dedication;

    const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .pNext = info.pNext,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    if (needs_address(self, order) && LACKS(chain, MEMORY_ALLOCATE_FLAGS_INFO))
        info.pNext = &flags;

    const VkMemoryPriorityAllocateInfoEXT priority = {VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT, info.pNext,
                                                      priority_value(order->priority)};
    if (self->features.memory_priority && LACKS(chain, MEMORY_PRIORITY_ALLOCATE_INFO_EXT))
        info.pNext = &priority;

    VkDeviceMemory handle = VK_NULL_HANDLE;
    const VkResult result = self->vk.AllocateMemory(self->device, &info, self->callbacks, &handle);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "vkAllocateMemory");
    memory->handle = XH_VK_INTEGER(handle);
    return XH_OK;
}

xh_result xh_vk_map_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory)
{
    if (!order->map)
        return XH_OK;
    const xh_vk_allocator *self = xh_vk(allocator);
    void *data = NULL;
    const VkResult result =
        self->vk.MapMemory(self->device, XH_VK_HANDLE(VkDeviceMemory, memory->handle), 0, VK_WHOLE_SIZE, 0, &data);
    if (result != VK_SUCCESS) {
        xh_vk_destroy_memory(allocator, memory);
        memory->handle = 0;
        return xh_vk_fail(result, "vkMapMemory");
    }
    memory->mapped = data;
    return XH_OK;
}

xh_result xh_vk_create_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory)
{
    const void *chain = order->options.pointer;
    const VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, chain,
                                                 xh_vk(allocator)->export_types[order->memory_type]};
    if (exported.handleTypes != 0 && LACKS(chain, EXPORT_MEMORY_ALLOCATE_INFO))
        chain = &exported;
    const xh_result result = xh_vk_allocate_memory(allocator, order, chain, memory);
    return result == XH_OK ? xh_vk_map_memory(allocator, order, memory) : result;
}

void xh_vk_destroy_memory(xh_allocator *allocator, const xh_memory *memory)
{
    /* Freeing also unmaps. */
    const xh_vk_allocator *self = xh_vk(allocator);
    self->vk.FreeMemory(self->device, XH_VK_HANDLE(VkDeviceMemory, memory->handle), self->callbacks);
}

xh_result xh_vk_flush(xh_allocator *allocator, const xh_memory_range *ranges, uint32_t count, bool invalidate)
{
    const xh_vk_allocator *self = xh_vk(allocator);
    VkMappedMemoryRange native[XH_MAX_FLUSH_RANGES];
    for (uint32_t i = 0; i < count; i++)
        native[i] =
            (VkMappedMemoryRange){VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL,
                                  XH_VK_HANDLE(VkDeviceMemory, ranges[i].memory), ranges[i].offset, ranges[i].size};
    const VkResult result = (invalidate ? self->vk.InvalidateMappedMemoryRanges
                                        : self->vk.FlushMappedMemoryRanges)(self->device, count, native);
    return xh_vk_check(result, invalidate ? "vkInvalidateMappedMemoryRanges" : "vkFlushMappedMemoryRanges");
}

bool xh_vk_query_budget(xh_allocator *allocator, xh_driver_budget *heaps)
{
    const xh_vk_allocator *self = xh_vk(allocator);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budgets = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                                    .pNext = &budgets};
    self->vk.GetPhysicalDeviceMemoryProperties2(self->physical_device, &properties);
    for (uint32_t i = 0; i < allocator->device.info.heap_count; i++)
        heaps[i] = (xh_driver_budget){budgets.heapBudget[i], budgets.heapUsage[i]};
    return true;
}

xh_result xh_vk_set_priority(xh_allocator *allocator, const xh_memory *memory, xh_priority priority)
{
    const xh_vk_allocator *self = xh_vk(allocator);
    self->vk.SetDeviceMemoryPriorityEXT(self->device, XH_VK_HANDLE(VkDeviceMemory, memory->handle),
                                        priority_value(priority));
    return XH_OK;
}

xh_result xh_vk_create_pool(xh_allocator *allocator, const xh_pool_desc *desc, const void *memory_next, xh_pool **pool)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    *pool = NULL;
    const xh_result result = xh_check_api(allocator, XH_API_VULKAN);
    if (result != XH_OK)
        return result;
    const xh_vk_features *features = &xh_vk(allocator)->features;
    if ((features->buffer_device_address && !LACKS(memory_next, MEMORY_ALLOCATE_FLAGS_INFO)) ||
        (features->memory_priority && !LACKS(memory_next, MEMORY_PRIORITY_ALLOCATE_INFO_EXT)) ||
        !LACKS(memory_next, MEMORY_DEDICATED_ALLOCATE_INFO))
        return XH_FAIL(
            XH_ERROR_CONFLICT,
            "memory_next has an allocate-flags, priority or dedication structure, which crossheap adds itself");
    return xh_create_native_pool(allocator, desc, (xh_native_options){.pointer = memory_next}, pool);
}

VkDeviceMemory xh_vk_memory(const xh_allocation *allocation)
{
    return XH_VK_HANDLE(VkDeviceMemory,
                        xh_belongs_to(allocation, XH_API_VULKAN) ? xh_block_of(allocation)->memory.handle : 0);
}
