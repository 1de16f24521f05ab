/* VMA's side, set up as its manual advises. */
#include "side.h"

#if BENCH_VMA

#include <pthread.h>

typedef struct their_side {
    side base;
    VmaAllocator allocator;
    VmaAllocationCreateInfo allocation;
    VmaVirtualBlock space;
    pthread_mutex_t space_lock;
} their_side;

VmaAllocator their_allocator(side *self)
{
    return ((their_side *)self)->allocator;
}

static void acquire_memory(side *base, const step *request, slot *into)
{
    const their_side *self = (their_side *)base;
    const VkMemoryRequirements requirements = {request->size, UINT64_C(1) << request->alignment_log2,
                                               base->memory_types};
    VmaAllocation allocation;
    const VkResult result = vmaAllocateMemory(self->allocator, &requirements, &self->allocation, &allocation, NULL);
    if (result != VK_SUCCESS)
        check_vk(result);
    if (base->desc.named)
        vmaSetAllocationName(self->allocator, allocation, name_of(request));
    into->allocation = allocation;
}

static void release_memory(side *base, slot *held)
{
    vmaFreeMemory(their_allocator(base), held->allocation);
}

static void acquire_resource(side *base, const step *request, slot *into)
{
    const their_side *self = (their_side *)base;
    VmaAllocation allocation;
    VkResult result;
    if (request->kind == STEP_BUFFER) {
        const VkBufferCreateInfo info = buffer_info(request);
        result = vmaCreateBuffer(self->allocator, &info, &self->allocation, &into->buffer, &allocation, NULL);
    } else {
        const VkImageCreateInfo info = image_info(request);
        result = vmaCreateImage(self->allocator, &info, &self->allocation, &into->image, &allocation, NULL);
    }
    if (result != VK_SUCCESS)
        check_vk(result);
    if (base->desc.named)
        vmaSetAllocationName(self->allocator, allocation, name_of(request));
    into->allocation = allocation;
}

static void release_resource(side *base, slot *held)
{
    if (held->kind == STEP_BUFFER)
        vmaDestroyBuffer(their_allocator(base), held->buffer, held->allocation);
    else
        vmaDestroyImage(their_allocator(base), held->image, held->allocation);
}

static place locate_allocation(side *base, const slot *held)
{
    VmaAllocationInfo info;
    vmaGetAllocationInfo(their_allocator(base), held->allocation, &info);
    return (place){(uint64_t)info.deviceMemory, info.offset, info.size};
}

static void close_allocator(side *base)
{
    const their_side *self = (their_side *)base;
    vmaDestroyPool(self->allocator, self->allocation.pool);
    vmaDestroyAllocator(self->allocator);
}

static void acquire_range(side *base, const step *request, slot *into)
{
    const VmaVirtualAllocationCreateInfo wanted = {.size = request->size,
                                                   .alignment = UINT64_C(1) << request->alignment_log2};
    VmaVirtualAllocation range;
    VkDeviceSize offset;
    const VkResult result = vmaVirtualAllocate(((their_side *)base)->space, &wanted, &range, &offset);
    if (result != VK_SUCCESS)
        check_vk(result);
    into->allocation = range;
}

static void release_range(side *base, slot *held)
{
    vmaVirtualFree(((their_side *)base)->space, held->allocation);
}

static void acquire_range_locked(side *base, const step *request, slot *into)
{
    pthread_mutex_lock(&((their_side *)base)->space_lock);
    acquire_range(base, request, into);
    pthread_mutex_unlock(&((their_side *)base)->space_lock);
}

static void release_range_locked(side *base, slot *held)
{
    pthread_mutex_lock(&((their_side *)base)->space_lock);
    release_range(base, held);
    pthread_mutex_unlock(&((their_side *)base)->space_lock);
}

static place locate_range(side *base, const slot *held)
{
    VmaVirtualAllocationInfo info;
    vmaGetVirtualAllocationInfo(((their_side *)base)->space, held->allocation, &info);
    return (place){0, info.offset, info.size};
}

static void close_space(side *base)
{
    vmaDestroyVirtualBlock(((their_side *)base)->space);
    pthread_mutex_destroy(&((their_side *)base)->space_lock);
}

static void open_space(their_side *self)
{
    const bool locked = self->base.desc.style == STYLE_VIRTUAL_LOCKED;
    check_vk(vmaCreateVirtualBlock(&(VmaVirtualBlockCreateInfo){.size = self->base.desc.space}, &self->space));
    pthread_mutex_init(&self->space_lock, NULL);
    self->base.acquire = locked ? acquire_range_locked : acquire_range;
    self->base.release = locked ? release_range_locked : release_range;
    self->base.locate = locate_range;
    self->base.close = close_space;
}

static void on_block_made(VmaAllocator allocator, uint32_t type, VkDeviceMemory memory, VkDeviceSize size, void *self)
{
    (void)allocator, (void)type, (void)memory;
    count_block(self, (int64_t)size);
}

static void on_block_freed(VmaAllocator allocator, uint32_t type, VkDeviceMemory memory, VkDeviceSize size, void *self)
{
    (void)allocator, (void)type, (void)memory;
    count_block(self, -(int64_t)size);
}

static void open_pool(const bench *run, their_side *self)
{
    const VmaPoolCreateInfo pool = {
        .memoryTypeIndex = find_memory_type(run, self->base.memory_types, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)};
    check_vk(vmaCreatePool(self->allocator, &pool, &self->allocation.pool));
}

/* No flag is set. With VK_EXT_memory_budget VMA would ask the driver every 30 calls, which only slows it down. */
static void open_allocator(const bench *run, their_side *self)
{
    side *base = &self->base;
    const VmaVulkanFunctions functions = {.vkGetInstanceProcAddr = vkGetInstanceProcAddr,
                                          .vkGetDeviceProcAddr = vkGetDeviceProcAddr};
    const VmaDeviceMemoryCallbacks blocks = {on_block_made, on_block_freed, base};
    const uint32_t version = base->device->api_version;
    const bool asks_budget = base->desc.asks_budget && (base->device->features & VULKAN_BUDGET);
    const VmaAllocatorCreateInfo info = {.flags = asks_budget ? VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT : 0,
                                         .instance = base->device->instance,
                                         .physicalDevice = base->device->physical_device,
                                         .device = base->device->device,
                                         .vulkanApiVersion =
                                             version < VK_API_VERSION_1_3 ? version : VK_API_VERSION_1_3,
                                         .pVulkanFunctions = &functions,
                                         .pDeviceMemoryCallbacks = &blocks,
                                         .pAllocationCallbacks = base->desc.count_host ? &base->host_callbacks : NULL};
    check_vk(vmaCreateAllocator(&info, &self->allocator));

    const bool bare = base->desc.style == STYLE_MEMORY;
    if (base->desc.old_usage)
        self->allocation.usage = VMA_MEMORY_USAGE_GPU_ONLY;
    else if (bare) /* VMA_MEMORY_USAGE_AUTO needs a resource's description */
        self->allocation.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    else
        self->allocation.usage = VMA_MEMORY_USAGE_AUTO;
    if (base->desc.pooled)
        open_pool(run, self);
    base->acquire = bare ? acquire_memory : acquire_resource;
    base->release = bare ? release_memory : release_resource;
    base->locate = locate_allocation;
    base->close = close_allocator;
}

side *open_theirs(const bench *run, const side_desc *desc)
{
    their_side *self = new_side(run, desc, sizeof *self, "VMA");
    if (self->base.desc.space)
        open_space(self);
    else
        open_allocator(run, self);
    return &self->base;
}

#else

side *open_theirs(const bench *run, const side_desc *desc)
{
    (void)run, (void)desc;
    return NULL;
}

#endif
