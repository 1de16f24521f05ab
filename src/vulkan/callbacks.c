/* The allocation callbacks that crossheap's buffers and images are created with. */
#include "common/util/host.h"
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

/* Only where they were seen to work and to pay. Few programs pass callbacks, so drivers get away with faults: Mesa's
 * V3DV makes the tiled shadow of a linear image with the device's allocator, and frees it with the image's. And
 * lavapipe gets slower, as slabs part an object from the larger piece that it takes from malloc beside it. */
static bool suits_slabs(uint32_t vendor)
{
    enum {
        NVIDIA = 0x10DE
    };
    return vendor == NVIDIA;
}

void xh_vk_set_callbacks(xh_vk_allocator *allocator, const VkAllocationCallbacks *given, uint32_t vendor)
{
    /* Not settings.host, which is for crossheap's own books: the driver would have used the general heap too. */
    allocator->slabs.host = xh_general_heap;
    const VkAllocationCallbacks own = {
        .pUserData = &allocator->slabs, .pfnAllocation = allocate, .pfnReallocation = reallocate, .pfnFree = release};
    allocator->callbacks_copy = given != NULL ? *given : own;
    allocator->callbacks = given != NULL ? &allocator->callbacks_copy : NULL;
    allocator->resource_callbacks = suits_slabs(vendor) ? &allocator->callbacks_copy : allocator->callbacks;
}
