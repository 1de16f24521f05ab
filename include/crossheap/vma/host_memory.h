/* Part of <crossheap/vma.h>: host memory from VkAllocationCallbacks, else from VMA's macros, else from malloc. */
#ifndef CROSSHEAP_VMA_HOST_MEMORY_H
#define CROSSHEAP_VMA_HOST_MEMORY_H

#define XH_VMA_HOST_ALIGNMENT 16

/* `context` is a VkAllocationCallbacks, whose functions may be null. */
static void *xh_vma_allocate_host(void *context, size_t size)
{
    const VkAllocationCallbacks *callbacks = (const VkAllocationCallbacks *)context;
    /* Such callbacks often end in aligned_alloc, which wants a multiple of the alignment. */
    size = (size + XH_VMA_HOST_ALIGNMENT - 1) / XH_VMA_HOST_ALIGNMENT * XH_VMA_HOST_ALIGNMENT;
    if (callbacks->pfnAllocation)
        return callbacks->pfnAllocation(callbacks->pUserData, size, XH_VMA_HOST_ALIGNMENT,
                                        VK_SYSTEM_ALLOCATION_SCOPE_OBJECT);
#ifdef VMA_SYSTEM_ALIGNED_MALLOC
    return VMA_SYSTEM_ALIGNED_MALLOC(size, XH_VMA_HOST_ALIGNMENT);
#else
    return malloc(size);
#endif
}

static void xh_vma_free_host(void *context, void *memory)
{
    const VkAllocationCallbacks *callbacks = (const VkAllocationCallbacks *)context;
    if (!memory)
        return;
    if (callbacks->pfnFree) {
        callbacks->pfnFree(callbacks->pUserData, memory);
        return;
    }
#if defined(VMA_SYSTEM_ALIGNED_MALLOC) && defined(VMA_SYSTEM_ALIGNED_FREE)
    VMA_SYSTEM_ALIGNED_FREE(memory);
#elif defined(VMA_SYSTEM_ALIGNED_MALLOC) && defined(VMA_SYSTEM_FREE)
    VMA_SYSTEM_FREE(memory);
#else
    free(memory);
#endif
}

/* `given` may be null. */
static VkAllocationCallbacks xh_vma_copy_callbacks(const VkAllocationCallbacks *given)
{
    VkAllocationCallbacks none;
    memset(&none, 0, sizeof none);
    return given ? *given : none;
}

/* Zeroed. Null if host memory ran out. */
static void *xh_vma_new(VkAllocationCallbacks *callbacks, size_t size)
{
    void *memory = xh_vma_allocate_host(callbacks, size);
    return memory ? memset(memory, 0, size) : NULL;
}

/* The callbacks must stay where they are for as long as the result is in use. */
static xh_host_allocator xh_vma_host_allocator(VkAllocationCallbacks *callbacks)
{
    const xh_host_allocator host = {xh_vma_allocate_host, xh_vma_free_host, callbacks};
    return host;
}

#endif
