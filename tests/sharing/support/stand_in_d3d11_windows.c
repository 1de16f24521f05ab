/* D3D11's shared textures, with their KMT handles, names and keyed mutexes, and VK_KHR_win32_keyed_mutex. */
#include "stand_in_parts.h"

/* No NT handle has such a value, so duplicating or closing it fails. */
#define KMT_HANDLE ((HANDLE)(uintptr_t)0x40001002)
#define OWNED_BY_D3D11 1

static stand_in_d3d11 current;
static section texture;

void *stand_in_share_d3d11(const stand_in_d3d11 *described)
{
    current = *described;
    texture = open_section(current.handle, SECTION_D3D12_RESOURCE);
    assert_non_null(texture.header);
    assert_true(!current.is_kmt || !current.name);
    texture.header->kind = current.is_kmt ? SECTION_D3D11_KMT_TEXTURE : SECTION_D3D11_TEXTURE;
    texture.header->has_keyed_mutex = current.has_keyed_mutex;
    return current.is_kmt ? KMT_HANDLE : current.handle;
}

void stand_in_forget_d3d11(void)
{
    close_section(&texture);
    texture = (section){0};
    current = (stand_in_d3d11){0};
}

HANDLE find_by_name(LPCWSTR name)
{
    return current.name && wcscmp(current.name, name) == 0 ? current.handle : NULL;
}

section open_direct3d(VkExternalMemoryHandleTypeFlags type, HANDLE handle, LPCWSTR name)
{
    if (!require(!handle || !name, "an import has a handle or a name, not both") ||
        !require(!name || type != D3D11_KMT_MEMORY, "only an NT handle has a name"))
        return (section){0};
    if (type == D3D11_KMT_MEMORY)
        return open_section(handle == KMT_HANDLE ? current.handle : NULL, SECTION_D3D11_KMT_TEXTURE);
    return open_section(name ? find_by_name(name) : handle,
                        type == D3D11_MEMORY ? SECTION_D3D11_TEXTURE : SECTION_D3D12_RESOURCE);
}

static bool take_mutex(section_header *mutex, uint64_t key, uint64_t owner, uint32_t timeout_ms)
{
    for (const ULONGLONG start = GetTickCount64();; Sleep(1)) {
        if (InterlockedCompareExchange64(&mutex->mutex_owner, (LONG64)owner, 0) == 0) {
            if (mutex->mutex_key == key)
                return true;
            InterlockedExchange64(&mutex->mutex_owner, 0);
        }
        if (timeout_ms != INFINITE && GetTickCount64() - start >= timeout_ms)
            return false;
    }
}

static void give_mutex(section_header *mutex, uint64_t key, uint64_t owner)
{
    if (!require((uint64_t)mutex->mutex_owner == owner, "only its owner releases a keyed mutex"))
        return;
    mutex->mutex_key = key;
    InterlockedExchange64(&mutex->mutex_owner, 0);
}

bool stand_in_acquire_sync(uint64_t key)
{
    return take_mutex(texture.header, key, OWNED_BY_D3D11, 0);
}

void stand_in_release_sync(uint64_t key)
{
    give_mutex(texture.header, key, OWNED_BY_D3D11);
}

static section_header *mutex_of(VkDeviceMemory memory)
{
    const tracked *facts = find_tracked((uint64_t)memory);
    const bool is_right = require(facts && (facts->handle_types & (D3D11_MEMORY | D3D11_KMT_MEMORY)) != 0,
                                  "a keyed mutex belongs to memory that was imported from D3D11") &&
                          require((find_tracked((uintptr_t)facts->device)->handle_types & ENABLES_KEYED_MUTEX) != 0,
                                  "the extension for keyed mutexes is enabled") &&
                          require(facts->shared.header->has_keyed_mutex, "a texture was created with its keyed mutex");
    return is_right ? facts->shared.header : NULL;
}

VkResult acquire_keyed_mutexes(const VkWin32KeyedMutexAcquireReleaseInfoKHR *info)
{
    for (uint32_t i = 0; i < info->acquireCount; i++) {
        section_header *mutex = mutex_of(info->pAcquireSyncs[i]);
        const uint64_t owner = (uint64_t)info->pAcquireSyncs[i];
        if (!mutex || !require((uint64_t)mutex->mutex_owner != owner, "its owner does not acquire a keyed mutex again"))
            return VK_ERROR_UNKNOWN;
        if (!take_mutex(mutex, info->pAcquireKeys[i], owner, info->pAcquireTimeouts[i]))
            return VK_TIMEOUT;
    }
    return VK_SUCCESS;
}

void release_keyed_mutexes(VkQueue queue, const VkWin32KeyedMutexAcquireReleaseInfoKHR *info)
{
    if (info->releaseCount > 0)
        require(WINE(vkQueueWaitIdle)(queue) == VK_SUCCESS, "the device is not lost");
    for (uint32_t i = 0; i < info->releaseCount; i++) {
        section_header *mutex = mutex_of(info->pReleaseSyncs[i]);
        if (mutex)
            give_mutex(mutex, info->pReleaseKeys[i], (uint64_t)info->pReleaseSyncs[i]);
    }
}
