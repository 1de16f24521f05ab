/* VK_KHR_external_semaphore_win32 for timelines, with opaque handles in both directions and D3D12 fences as imports.
 * The program's own semaphore is the `in` of a bridge. */
#include "stand_in_parts.h"

#define REFUSED VK_ERROR_INVALID_EXTERNAL_HANDLE
#define OPAQUE_SEMAPHORE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_BIT
#define D3D12_SEMAPHORE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT

enum {
    MAX_SIGNALS = 16
};

static const VkSemaphoreTypeCreateInfo *timeline_in(const void *chain)
{
    const VkSemaphoreTypeCreateInfo *type = find_in_chain(chain, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    return type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE ? type : NULL;
}

static void VKAPI_CALL query(VkPhysicalDevice device, const VkPhysicalDeviceExternalSemaphoreInfo *info,
                             VkExternalSemaphoreProperties *answer)
{
    (void)device;
    answer->exportFromImportedHandleTypes = 0;
    answer->compatibleHandleTypes = info->handleType;
    answer->externalSemaphoreFeatures = 0;
    if (timeline_in(info) && (info->handleType & (OPAQUE_SEMAPHORE | D3D12_SEMAPHORE)) != 0)
        answer->externalSemaphoreFeatures |= VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT;
    if (timeline_in(info) && info->handleType == OPAQUE_SEMAPHORE)
        answer->externalSemaphoreFeatures |= VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
}

static VkSemaphore create_timeline(VkDevice device, uint64_t value)
{
    const VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
                                            VK_SEMAPHORE_TYPE_TIMELINE, value};
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    VkSemaphore semaphore = VK_NULL_HANDLE;
    assert_int_equal(WINE(vkCreateSemaphore)(device, &info, NULL, &semaphore), VK_SUCCESS);
    return semaphore;
}

static uint64_t value_of(VkDevice device, VkSemaphore semaphore)
{
    uint64_t value = 0;
    require(WINE(vkGetSemaphoreCounterValue)(device, semaphore, &value) == VK_SUCCESS, "the device is not lost");
    return value;
}

static uint64_t read_out(const bridge *end)
{
    return value_of(end->device, (VkSemaphore)end->out);
}

static void signal_in(const bridge *end, uint64_t value)
{
    const VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, (VkSemaphore)end->in, value};
    require(WINE(vkSignalSemaphore)(end->device, &info) == VK_SUCCESS, "the device is not lost");
}

static bridge *join(VkDevice device, VkSemaphore semaphore, section shared)
{
    return open_bridge(&(bridge){.shared = shared,
                                 .device = device,
                                 .in = (uint64_t)semaphore,
                                 .out = (uint64_t)create_timeline(device, 0),
                                 .delivered = value_of(device, semaphore),
                                 .read_out = read_out,
                                 .signal_in = signal_in});
}

static bridge *bridge_of(VkSemaphore semaphore)
{
    const tracked *facts = find_tracked((uint64_t)semaphore);
    return facts ? facts->bridge : NULL;
}

static VkResult VKAPI_CALL create(VkDevice device, const VkSemaphoreCreateInfo *info,
                                  const VkAllocationCallbacks *callbacks, VkSemaphore *semaphore)
{
    const VkSemaphoreTypeCreateInfo *timeline = timeline_in(info);
    const VkExportSemaphoreCreateInfo *exported = find_in_chain(info, VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO);
    const VkExportSemaphoreWin32HandleInfoKHR *rights =
        find_in_chain(info, VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_WIN32_HANDLE_INFO_KHR);
    if (!require(!exported || (timeline && exported->handleTypes == OPAQUE_SEMAPHORE),
                 "only an exportable handle type is exported") ||
        !require(!rights || rights->dwAccess == GENERIC_ALL, "a handle's access is GENERIC_ALL"))
        return REFUSED;
    if (!timeline)
        return WINE(vkCreateSemaphore)(device, info, callbacks, semaphore);
    *semaphore = create_timeline(device, timeline->initialValue);
    tracked facts = {.object = (uint64_t)*semaphore, .is_exportable = exported != NULL};
    if (exported) {
        const section shared = create_section(SECTION_OPAQUE_SEMAPHORE, 0);
        shared.header->reached = (LONG64)timeline->initialValue;
        facts.bridge = join(device, *semaphore, shared);
    }
    track(&facts);
    return VK_SUCCESS;
}

static void VKAPI_CALL destroy(VkDevice device, VkSemaphore semaphore, const VkAllocationCallbacks *callbacks)
{
    bridge *end = untrack((uint64_t)semaphore).bridge;
    if (end) {
        VkSemaphore out = (VkSemaphore)end->out;
        close_bridge(end);
        WINE(vkDestroySemaphore)(device, out, NULL);
    }
    WINE(vkDestroySemaphore)(device, semaphore, callbacks);
}

static VkResult VKAPI_CALL get_handle(VkDevice device, const VkSemaphoreGetWin32HandleInfoKHR *info, HANDLE *handle)
{
    (void)device;
    tracked *facts = find_tracked((uint64_t)info->semaphore);
    if (!require(facts && facts->is_exportable && info->handleType == OPAQUE_SEMAPHORE,
                 "a semaphore is exported as a type that it declared") ||
        !require(InterlockedIncrement(&facts->fetches) == 1, "an NT handle is fetched only once"))
        return REFUSED;
    *handle = new_handle(&facts->bridge->shared);
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL import(VkDevice device, const VkImportSemaphoreWin32HandleInfoKHR *info)
{
    tracked *facts = find_tracked((uint64_t)info->semaphore);
    const bool is_opaque = info->handleType == OPAQUE_SEMAPHORE;
    if (!require(is_opaque || info->handleType == D3D12_SEMAPHORE, "only an importable handle type is imported") ||
        !require(facts && !facts->bridge && info->flags == 0, "a fence is imported for good, into a new timeline") ||
        !require(!info->name, "an import has a handle or a name, not both"))
        return REFUSED;
    const section shared = open_section(info->handle, is_opaque ? SECTION_OPAQUE_SEMAPHORE : SECTION_D3D12_FENCE);
    if (!shared.header)
        return REFUSED;
    facts->bridge = join(device, info->semaphore, shared);
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL get_value(VkDevice device, VkSemaphore semaphore, uint64_t *value)
{
    update_bridges();
    return WINE(vkGetSemaphoreCounterValue)(device, semaphore, value);
}

static VkResult VKAPI_CALL wait_on_cpu(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout_ns)
{
    update_bridges();
    return WINE(vkWaitSemaphores)(device, info, timeout_ns);
}

static VkResult VKAPI_CALL signal_on_cpu(VkDevice device, const VkSemaphoreSignalInfo *info)
{
    bridge *end = bridge_of(info->semaphore);
    if (!end)
        return WINE(vkSignalSemaphore)(device, info);
    return signal_bridge(end, info->value) ? VK_SUCCESS : REFUSED;
}

static VkResult submit_one(VkQueue queue, VkSubmitInfo info, VkFence fence)
{
    const VkTimelineSemaphoreSubmitInfo *values =
        find_in_chain(&info, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    VkSemaphore signals[MAX_SIGNALS];
    assert_true(info.signalSemaphoreCount <= MAX_SIGNALS);
    for (uint32_t i = 0; i < info.signalSemaphoreCount; i++) {
        bridge *end = bridge_of(info.pSignalSemaphores[i]);
        if (end && !promise_signal(end, values ? values->pSignalSemaphoreValues[i] : 0))
            return REFUSED;
        signals[i] = end ? (VkSemaphore)end->out : info.pSignalSemaphores[i];
    }
    info.pSignalSemaphores = signals;
    const VkWin32KeyedMutexAcquireReleaseInfoKHR *mutexes =
        find_in_chain(&info, VK_STRUCTURE_TYPE_WIN32_KEYED_MUTEX_ACQUIRE_RELEASE_INFO_KHR);
    if (!mutexes)
        return WINE(vkQueueSubmit)(queue, 1, &info, fence);
    VkTimelineSemaphoreSubmitInfo alone = values ? *values : (VkTimelineSemaphoreSubmitInfo){0};
    alone.pNext = NULL;
    info.pNext = values ? &alone : NULL;
    VkResult result = acquire_keyed_mutexes(mutexes);
    if (result == VK_SUCCESS)
        result = WINE(vkQueueSubmit)(queue, 1, &info, fence);
    if (result == VK_SUCCESS)
        release_keyed_mutexes(queue, mutexes);
    return result;
}

static VkResult VKAPI_CALL submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    VkResult result = count == 0 ? WINE(vkQueueSubmit)(queue, 0, NULL, fence) : VK_SUCCESS;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result = submit_one(queue, infos[i], i + 1 == count ? fence : VK_NULL_HANDLE);
    return result;
}

const hook semaphore_hooks[] = {
    HOOK(vkGetPhysicalDeviceExternalSemaphoreProperties, query),
    HOOK(vkCreateSemaphore, create),
    HOOK(vkDestroySemaphore, destroy),
    HOOK(vkGetSemaphoreWin32HandleKHR, get_handle),
    HOOK(vkImportSemaphoreWin32HandleKHR, import),
    HOOK(vkGetSemaphoreCounterValue, get_value),
    HOOK(vkWaitSemaphores, wait_on_cpu),
    HOOK(vkSignalSemaphore, signal_on_cpu),
    HOOK(vkQueueSubmit, submit),
    {0},
};
