#include "vulkan/keyed_mutex.h"

#include "common/util/arithmetic.h"
#include "common/util/host.h"
#include "vulkan/external.h"

#define INFINITE_MS UINT32_MAX

struct xh_vk_keyed_mutexes {
    VkWin32KeyedMutexAcquireReleaseInfoKHR info;
    uint64_t keys[]; /* the memory objects and the timeouts follow */
};

static uint32_t timeout_in_ms(uint64_t timeout_ns)
{
    if (timeout_ns == XH_WAIT_FOREVER)
        return INFINITE_MS;
    const uint64_t wait_ns = xh_wait_time(xh_timeout_or_default(timeout_ns));
    return (uint32_t)xh_min(wait_ns / XH_NS_PER_MS + (wait_ns % XH_NS_PER_MS != 0), INFINITE_MS - 1);
}

static bool has_mutex(const xh_handover_item *item)
{
    return xh_shared_memory_of(item->allocation)->record.keyed_mutex;
}

xh_result xh_vk_list_keyed_mutexes(const xh_handover_desc *handover, xh_handover direction,
                                   xh_vk_keyed_mutexes **mutexes)
{
    *mutexes = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < handover->item_count; i++)
        count += has_mutex(&handover->items[i]);
    if (count == 0)
        return XH_OK;
    const xh_allocation *first = handover->items[0].allocation;
    xh_vk_keyed_mutexes *list = xh_host_allocate(&xh_allocator_of(first)->settings.host,
                                                 sizeof *list + count * (2 * sizeof(uint64_t) + sizeof(uint32_t)));
    if (list == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    VkDeviceMemory *memories = (VkDeviceMemory *)(void *)(list->keys + count);
    uint32_t *timeouts = (uint32_t *)(void *)(memories + count);
    for (uint32_t i = 0, listed = 0; i < handover->item_count; i++) {
        if (!has_mutex(&handover->items[i]))
            continue;
        list->keys[listed] = handover->key;
        memories[listed] = XH_VK_HANDLE(VkDeviceMemory, xh_block_of(handover->items[i].allocation)->memory.handle);
        timeouts[listed++] = timeout_in_ms(handover->timeout_ns);
    }
    list->info = (VkWin32KeyedMutexAcquireReleaseInfoKHR){
        .sType = VK_STRUCTURE_TYPE_WIN32_KEYED_MUTEX_ACQUIRE_RELEASE_INFO_KHR,
        .acquireCount = direction == XH_HANDOVER_ACQUIRE ? count : 0,
        .pAcquireSyncs = memories,
        .pAcquireKeys = list->keys,
        .pAcquireTimeouts = timeouts,
        .releaseCount = direction == XH_HANDOVER_RELEASE ? count : 0,
        .pReleaseSyncs = memories,
        .pReleaseKeys = list->keys,
    };
    xh_shared_memory_of(first)->submit.native_chain = &list->info;
    *mutexes = list;
    return XH_OK;
}

void xh_vk_free_keyed_mutexes(const xh_handover_desc *handover, xh_vk_keyed_mutexes *mutexes)
{
    if (mutexes == NULL)
        return;
    const xh_allocation *first = handover->items[0].allocation;
    xh_shared_memory_of(first)->submit.native_chain = NULL;
    xh_host_free(&xh_allocator_of(first)->settings.host, mutexes);
}
