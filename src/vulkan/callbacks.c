/* The allocation callbacks that crossheap's buffers and images are created with. */
#include "common/host.h"
#include "vulkan/device.h"

static VKAPI_ATTR void *VKAPI_CALL allocate(void *slabs, size_t size, size_t alignment, VkSystemAllocationScope scope)
{
    (void)scope;
    return xh_slab_allocate(slabs, size, alignment);
}

static VKAPI_ATTR void *VKAPI_CALL reallocate(void *slabs, void *memory, size_t size, size_t alignment,
                                              VkSystemAllocationScope scope)
{
    (void)scope;
    return xh_slab_reallocate(slabs, memory, size, alignment);
}

static VKAPI_ATTR void VKAPI_CALL release(void *slabs, void *memory)
{
    xh_slab_free(slabs, memory);
}

void xh_vk_set_callbacks(xh_vk_allocator *allocator, const VkAllocationCallbacks *given)
{
    /* Not settings.host, which is for crossheap's own books: the driver would have used the general heap too. */
    allocator->slabs.host = xh_general_heap;
    const VkAllocationCallbacks own = {
        .pUserData = &allocator->slabs, .pfnAllocation = allocate, .pfnReallocation = reallocate, .pfnFree = release};
    allocator->resource_callbacks = given != NULL ? *given : own;
    allocator->callbacks = given != NULL ? &allocator->resource_callbacks : NULL;
}
