/* Memory and semaphores that simulated devices share through the system's own handles. As a real driver may, this one
 * keeps an imported descriptor open until the object dies, and so notices if the importer closed it too. */
#include "vulkan_objects.h"

#include "files.h"

#ifdef _WIN32
#include <windows.h>
#else
/* What vulkan_win32.h expects of windows.h. A HANDLE stands for a descriptor here. */
typedef void *HANDLE, *HINSTANCE, *HWND, *HMONITOR;
typedef const wchar_t *LPCWSTR;
typedef uint32_t DWORD;
typedef struct security_attributes SECURITY_ATTRIBUTES;
#endif
#include <vulkan/vulkan_win32.h>

#define OPAQUE_FD VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define OPAQUE_WIN32 VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT

static VkResult duplicate(int fd, int *copy)
{
    *copy = sim_duplicate_file(fd);
    return *copy < 0 ? VK_ERROR_TOO_MANY_OBJECTS : VK_SUCCESS;
}

static void close_owned(sim_vk *gpu, int fd)
{
    sim_label facts;
    if (REQUIRE(gpu, sim_read_label(fd, SIM_MEMORY_LABEL, &facts) || sim_read_label(fd, SIM_SEMAPHORE_LABEL, &facts),
                "a descriptor that the driver owns was closed by someone else"))
        sim_close_file(fd);
}

static void make_exportable(sim_vk_memory *memory, const VkExportMemoryWin32HandleInfoKHR *win32)
{
    sim_vk *gpu = memory->object.gpu;
    sim_vk_memory_facts *facts = &memory->facts;
    facts->has_win32_info = win32 != NULL;
    facts->win32_access = win32 ? win32->dwAccess : 0;
    memory->fd =
        sim_create_file((sim_label){SIM_MEMORY_LABEL, facts->type, facts->size, gpu->config.uuid, facts->dedicated});
    memory->device_bytes = sim_map_file(memory->fd, facts->size);
}

static bool check_import(sim_vk *gpu, const sim_vk_memory_facts *facts, VkFlags type, const sim_label *exported)
{
    if (type & (OPAQUE_FD | OPAQUE_WIN32))
        return REQUIRE(gpu, exported->uuid == gpu->config.uuid, "an opaque handle comes from another device") &&
               REQUIRE(gpu, exported->size == facts->size && exported->type == facts->type,
                       "an opaque import differs from its export in size or memory type") &&
               REQUIRE(gpu, exported->dedicated == facts->dedicated,
                       "an opaque import differs from its export in dedication");
    if (!REQUIRE(gpu, gpu->config.handle_memory_types >> facts->type & 1 || !gpu->config.handle_memory_types,
                 "a handle is imported into a type that was not offered"))
        return false;
    if (type & SIM_VK_D3D_RESOURCES)
        return REQUIRE(gpu, facts->dedicated, "an imported Direct3D resource is not dedicated");
    return facts->size <=
           (type == VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT ? exported->file_size : exported->size);
}

static VkResult import(sim_vk_memory *memory, VkFlags type, int fd, bool consumes)
{
    sim_vk *gpu = memory->object.gpu;
    sim_label exported;
    if (!REQUIRE(gpu, type & sim_vk_handle_types(gpu), "an import's handle type is not enabled"))
        return BROKEN_RULE;
    if (!sim_read_label(fd, SIM_MEMORY_LABEL, &exported) || !check_import(gpu, &memory->facts, type, &exported))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    memory->fd = fd;
    if (!consumes && duplicate(fd, &memory->fd) != VK_SUCCESS)
        return VK_ERROR_TOO_MANY_OBJECTS;
    memory->device_bytes = sim_map_file(fd, memory->facts.size);
    memory->import_type = type;
    memory->facts.imported = true;
    return VK_SUCCESS;
}

VkResult sim_vk_share_memory(sim_vk_memory *memory, const void *chain)
{
    const VkImportMemoryFdInfoKHR *fd = FIND(chain, IMPORT_MEMORY_FD_INFO_KHR);
    const VkImportMemoryWin32HandleInfoKHR *win32 = FIND(chain, IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR);
    if (fd && fd->handleType)
        return import(memory, fd->handleType, fd->fd, true);
    if (win32 && win32->handleType)
        return import(memory, win32->handleType, (int)(intptr_t)win32->handle, false);
    if (memory->facts.export_types)
        make_exportable(memory, FIND(chain, EXPORT_MEMORY_WIN32_HANDLE_INFO_KHR));
    return VK_SUCCESS;
}

void sim_vk_unshare_memory(sim_vk_memory *memory)
{
    sim_unmap_file(memory->device_bytes, memory->facts.size);
    close_owned(memory->object.gpu, memory->fd);
    memory->object.gpu->driver.fetched_handles -= memory->nt_handle_fetched;
}

static VkResult export_memory(VkDevice device, const char *call, VkDeviceMemory handle, VkFlags type, bool once,
                              int *fd)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, call);
    sim_vk_memory *memory = LIVE(gpu, handle, SIM_VK_MEMORY);
    if (!memory || !REQUIRE(gpu, memory->facts.export_types & type, "memory was not made for this export") ||
        !REQUIRE(gpu, !once || !memory->nt_handle_fetched, "an NT handle is fetched twice"))
        return sim_vk_leave(gpu, BROKEN_RULE);
    memory->nt_handle_fetched |= once && result == VK_SUCCESS;
    gpu->driver.fetched_handles += once && result == VK_SUCCESS;
    return sim_vk_leave(gpu, result ? result : duplicate(memory->fd, fd));
}

static VKAPI_ATTR VkResult VKAPI_CALL get_memory_fd(VkDevice device, const VkMemoryGetFdInfoKHR *info, int *fd)
{
    return export_memory(device, "vkGetMemoryFdKHR", info->memory, info->handleType, false, fd);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_memory_handle(VkDevice device, const VkMemoryGetWin32HandleInfoKHR *info,
                                                        HANDLE *handle)
{
    int fd = -1;
    const VkResult result =
        export_memory(device, "vkGetMemoryWin32HandleKHR", info->memory, info->handleType, true, &fd);
    if (result == VK_SUCCESS)
        *handle = (HANDLE)(intptr_t)fd;
    return result;
}

static VkResult query_handle(VkDevice device, const char *call, VkFlags type, int fd, uint32_t *memory_types)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, call);
    CHECK(gpu, !(type & (OPAQUE_FD | OPAQUE_WIN32)), "the properties of an opaque handle are asked for");
    sim_label exported;
    if (result == VK_SUCCESS && sim_read_label(fd, SIM_MEMORY_LABEL, &exported))
        *memory_types = gpu->config.handle_memory_types & ((1U << gpu->config.memory.memoryTypeCount) - 1);
    else if (result == VK_SUCCESS)
        result = VK_ERROR_INVALID_EXTERNAL_HANDLE;
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_fd_properties(VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
                                                        int fd, VkMemoryFdPropertiesKHR *properties)
{
    return query_handle(device, "vkGetMemoryFdPropertiesKHR", type, fd, &properties->memoryTypeBits);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_handle_properties(VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
                                                            HANDLE handle, VkMemoryWin32HandlePropertiesKHR *properties)
{
    return query_handle(device, "vkGetMemoryWin32HandlePropertiesKHR", type, (int)(intptr_t)handle,
                        &properties->memoryTypeBits);
}

void sim_vk_unshare_signal(sim_vk_signal *signal)
{
    if (signal->sync_file >= 0)
        sim_close_file(signal->sync_file);
    signal->sync_file = -1;
    if (signal->fd < 0)
        return;
    sim_unmap_file(signal->value, sizeof *signal->value);
    close_owned(signal->object.gpu, signal->fd);
    signal->value = &signal->own_value;
    signal->fd = -1;
}

static VkResult export_semaphore(VkDevice device, const char *call, VkSemaphore handle, bool once, int *fd)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, call);
    sim_vk_signal *semaphore = LIVE(gpu, handle, SIM_VK_SEMAPHORE);
    if (!semaphore || !REQUIRE(gpu, semaphore->exportable, "a semaphore was not made for export") ||
        !REQUIRE(gpu, !once || semaphore->fd < 0, "an NT handle is fetched twice"))
        return sim_vk_leave(gpu, BROKEN_RULE);
    if (result == VK_SUCCESS && semaphore->fd < 0) {
        semaphore->fd =
            sim_create_file((sim_label){SIM_SEMAPHORE_LABEL, semaphore->timeline, sizeof(uint64_t), gpu->config.uuid});
        semaphore->value = sim_map_file(semaphore->fd, sizeof(uint64_t));
        *semaphore->value = semaphore->own_value;
    }
    return sim_vk_leave(gpu, result ? result : duplicate(semaphore->fd, fd));
}

static sim_vk_signal *live_for_sync_file(sim_vk *gpu, VkSemaphore handle)
{
    sim_vk_signal *semaphore = LIVE(gpu, handle, SIM_VK_SEMAPHORE);
    const bool suits = semaphore && REQUIRE(gpu, sim_vk_has(gpu, SIM_VK_SYNC_FILES), "the device has no sync files") &&
                       REQUIRE(gpu, !semaphore->timeline && semaphore->sync_file < 0,
                               "a sync file's semaphore is a timeline, or has one already");
    return suits ? semaphore : NULL;
}

/* For work that is done it gives -1, as a driver may. */
static VkResult export_sync_file(sim_vk *gpu, VkSemaphore handle, int *fd)
{
    const VkResult result = sim_vk_try(gpu, "vkGetSemaphoreFdKHR");
    sim_vk_signal *semaphore = live_for_sync_file(gpu, handle);
    if (!semaphore || !REQUIRE(gpu, semaphore->exportable, "a semaphore was not made for export") ||
        !REQUIRE(gpu, xh_load_u64(semaphore->value) || semaphore->object.references > 1,
                 "a sync file is exported before its signal is submitted"))
        return sim_vk_leave(gpu, BROKEN_RULE);
    *fd = -1;
    if (result != VK_SUCCESS || xh_load_u64(semaphore->value))
        return sim_vk_leave(gpu, result);
    semaphore->sync_file = sim_create_sync_file();
    return sim_vk_leave(gpu, duplicate(semaphore->sync_file, fd));
}

static VkResult import_sync_file(sim_vk *gpu, const VkImportSemaphoreFdInfoKHR *info)
{
    const VkResult result = sim_vk_try(gpu, "vkImportSemaphoreFdKHR");
    sim_vk_signal *semaphore = live_for_sync_file(gpu, info->semaphore);
    if (!semaphore ||
        !REQUIRE(gpu, info->flags == VK_SEMAPHORE_IMPORT_TEMPORARY_BIT, "a sync file is imported for good"))
        return sim_vk_leave(gpu, BROKEN_RULE);
    if (result == VK_SUCCESS) {
        semaphore->sync_file = info->fd;
        semaphore->awaits_sync_file = true;
    }
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_semaphore_fd(VkDevice device, const VkSemaphoreGetFdInfoKHR *info, int *fd)
{
    if (info->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT)
        return export_sync_file(sim_vk_of(device), info->semaphore, fd);
    return export_semaphore(device, "vkGetSemaphoreFdKHR", info->semaphore, false, fd);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_semaphore_handle(VkDevice device,
                                                           const VkSemaphoreGetWin32HandleInfoKHR *info, HANDLE *handle)
{
    int fd = -1;
    const VkResult result = export_semaphore(device, "vkGetSemaphoreWin32HandleKHR", info->semaphore, true, &fd);
    if (result == VK_SUCCESS)
        *handle = (HANDLE)(intptr_t)fd;
    return result;
}

static VkResult import_semaphore(VkDevice device, const char *call, VkSemaphore handle, VkSemaphoreImportFlags flags,
                                 VkFlags type, int fd)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, call);
    sim_vk_signal *semaphore = LIVE(gpu, handle, SIM_VK_SEMAPHORE);
    sim_label exported;
    if (result != VK_SUCCESS)
        return sim_vk_leave(gpu, result);
    const uint32_t uuid = type == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT ? 0 : gpu->config.uuid;
    if (!semaphore || !sim_read_label(fd, SIM_SEMAPHORE_LABEL, &exported) ||
        !REQUIRE(gpu, exported.uuid == uuid, "a handle comes from another device, or is of another type") ||
        !REQUIRE(gpu, exported.type == semaphore->timeline && !(semaphore->timeline && flags),
                 "a semaphore is imported as another type, or a timeline temporarily"))
        return sim_vk_leave(gpu, VK_ERROR_INVALID_EXTERNAL_HANDLE);
    sim_vk_unshare_signal(semaphore);
    semaphore->fd = type == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT ? fd : sim_duplicate_file(fd);
    semaphore->value = sim_map_file(fd, sizeof(uint64_t));
    return sim_vk_leave(gpu, VK_SUCCESS);
}

static VKAPI_ATTR VkResult VKAPI_CALL import_semaphore_fd(VkDevice device, const VkImportSemaphoreFdInfoKHR *info)
{
    if (info->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT)
        return import_sync_file(sim_vk_of(device), info);
    return import_semaphore(device, "vkImportSemaphoreFdKHR", info->semaphore, info->flags, info->handleType, info->fd);
}

static VKAPI_ATTR VkResult VKAPI_CALL import_semaphore_handle(VkDevice device,
                                                              const VkImportSemaphoreWin32HandleInfoKHR *info)
{
    return import_semaphore(device, "vkImportSemaphoreWin32HandleKHR", info->semaphore, info->flags, info->handleType,
                            (int)(intptr_t)info->handle);
}

const sim_vk_entry sim_vk_handle_entries[] = {
    ENTRY(GetMemoryFdKHR, get_memory_fd, 0, SIM_VK_MEMORY_FD),
    ENTRY(GetMemoryFdPropertiesKHR, get_fd_properties, 0, SIM_VK_MEMORY_FD),
    ENTRY(GetMemoryWin32HandleKHR, get_memory_handle, 0, SIM_VK_MEMORY_WIN32),
    ENTRY(GetMemoryWin32HandlePropertiesKHR, get_handle_properties, 0, SIM_VK_MEMORY_WIN32),
    ENTRY(GetSemaphoreFdKHR, get_semaphore_fd, 0, SIM_VK_SEMAPHORE_FD),
    ENTRY(ImportSemaphoreFdKHR, import_semaphore_fd, 0, SIM_VK_SEMAPHORE_FD),
    ENTRY(GetSemaphoreWin32HandleKHR, get_semaphore_handle, 0, SIM_VK_SEMAPHORE_WIN32),
    ENTRY(ImportSemaphoreWin32HandleKHR, import_semaphore_handle, 0, SIM_VK_SEMAPHORE_WIN32),
    {0},
};
