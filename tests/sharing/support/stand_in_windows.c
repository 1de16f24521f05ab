/* The stand-in's rules, sections and records, and how it gets in. */
#include "stand_in_parts.h"

#define MAGIC UINT64_C(0x6E692D646E617473)

enum {
    HEADER_BYTES = 4096,
    HIGHEST_HANDLE = 4096,
};

static const char *caught; /* null outside stand_in_try */

void report_broken(const char *rule)
{
    if (!caught) {
        fprintf(stderr, "the sharing stand-in found a broken rule: %s\n", rule);
        fflush(NULL);
        _Exit(EXIT_FAILURE);
    }
    if (caught[0] == '\0')
        caught = rule;
}

void stand_in_try(void)
{
    caught = "";
}

const char *stand_in_catch(void)
{
    const char *rule = caught;
    caught = NULL;
    return rule;
}

section create_section(section_kind kind, VkDeviceSize size)
{
    const uint64_t bytes = (size + 2 * HEADER_BYTES - 1) / HEADER_BYTES * HEADER_BYTES;
    HANDLE handle =
        CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, (DWORD)(bytes >> 32), (DWORD)bytes, NULL);
    section_header *header = MapViewOfFile(handle, FILE_MAP_WRITE, 0, 0, 0);
    assert_non_null(header);
    *header = (section_header){.magic = MAGIC, .kind = kind, .size = size};
    return (section){handle, header};
}

HANDLE new_handle(const section *shared)
{
    HANDLE process = GetCurrentProcess(), copy = NULL;
    assert_true(DuplicateHandle(process, shared->handle, process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS));
    return copy;
}

section open_section(HANDLE handle, uint32_t kinds)
{
    const section borrowed = {handle, MapViewOfFile(handle, FILE_MAP_WRITE, 0, 0, 0)};
    if (borrowed.header && borrowed.header->magic == MAGIC && (borrowed.header->kind & kinds) != 0)
        return (section){new_handle(&borrowed), borrowed.header};
    if (borrowed.header)
        UnmapViewOfFile(borrowed.header);
    return (section){0};
}

void close_section(const section *shared)
{
    if (shared->header) {
        UnmapViewOfFile(shared->header);
        CloseHandle(shared->handle);
    }
}

VkResult allocate_on_section(VkDevice device, const VkMemoryAllocateInfo *info, tracked facts, VkDeviceMemory *memory)
{
    const VkMemoryAllocateFlagsInfo *given = find_in_chain(info, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, NULL,
                                             given ? given->flags : 0};
    const VkImportMemoryHostPointerInfoEXT pages = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, &flags,
                                                    VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                                                    (uint8_t *)facts.shared.header + HEADER_BYTES};
    const VkDeviceSize size = (facts.shared.header->size + HEADER_BYTES - 1) / HEADER_BYTES * HEADER_BYTES;
    const VkMemoryAllocateInfo import = {info->sType, &pages, size, info->memoryTypeIndex};
    const VkResult result = WINE(vkAllocateMemory)(device, &import, NULL, memory);
    if (result != VK_SUCCESS) {
        close_section(&facts.shared);
        return result;
    }
    facts.object = (uint64_t)*memory;
    facts.device = device;
    track(&facts);
    return VK_SUCCESS;
}

void VKAPI_CALL free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *callbacks)
{
    const tracked facts = untrack((uint64_t)memory);
    WINE(vkFreeMemory)(device, memory, callbacks);
    close_section(&facts.shared);
}

static SRWLOCK tracked_lock = SRWLOCK_INIT;
static tracked *all_tracked;

void track(const tracked *facts)
{
    tracked *entry = checked_calloc(1, sizeof *entry);
    *entry = *facts;
    AcquireSRWLockExclusive(&tracked_lock);
    entry->next = all_tracked;
    all_tracked = entry;
    ReleaseSRWLockExclusive(&tracked_lock);
}

static tracked *look_up(uint64_t object, bool removes)
{
    AcquireSRWLockExclusive(&tracked_lock);
    tracked **link = &all_tracked;
    while (*link && (*link)->object != object)
        link = &(*link)->next;
    tracked *entry = *link;
    if (entry && removes)
        *link = entry->next;
    ReleaseSRWLockExclusive(&tracked_lock);
    return entry;
}

tracked *find_tracked(uint64_t object)
{
    return look_up(object, false);
}

tracked untrack(uint64_t object)
{
    tracked *entry = look_up(object, true);
    const tracked facts = entry ? *entry : (tracked){0};
    free(entry);
    return facts;
}

void patch(const void *slot, PFN_vkVoidFunction function)
{
    DWORD protection = 0;
    assert_true(VirtualProtect((void *)slot, sizeof function, PAGE_EXECUTE_READWRITE, &protection));
    memcpy((void *)slot, &function, sizeof function);
    assert_true(VirtualProtect((void *)slot, sizeof function, protection, &protection));
}

PFN_vkVoidFunction patch_import(HMODULE module, const char *library, const char *name, PFN_vkVoidFunction function)
{
    const FARPROC original = GetProcAddress(GetModuleHandleA(library), name);
    const uint8_t *base = (const uint8_t *)module;
    const IMAGE_NT_HEADERS *headers = (const void *)(base + ((const IMAGE_DOS_HEADER *)module)->e_lfanew);
    const IMAGE_IMPORT_DESCRIPTOR *import =
        (const void *)(base + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress);
    bool found = false;
    for (; import->Name != 0; import++) {
        for (const FARPROC *slot = (const void *)(base + import->FirstThunk); *slot; slot++) {
            if (*slot == original) {
                patch(slot, function);
                found = true;
            }
        }
    }
    require(found, "this Wine imports each function that the stand-in redirects");
    return (PFN_vkVoidFunction)original;
}

static BOOL(WINAPI *wine_close_handle)(HANDLE);

static BOOL WINAPI close_once(HANDLE handle)
{
    return require(wine_close_handle(handle), "a handle is closed only once");
}

/* Live shared objects hold a handle too, so this finds them as well. */
void stand_in_check_leaks(void)
{
    for (uintptr_t handle = 4; handle <= HIGHEST_HANDLE; handle += 4) {
        const section leaked = open_section((HANDLE)handle, UINT32_MAX);
        close_section(&leaked);
        require(!leaked.header, "every shared object is destroyed, and every handle of one is closed");
    }
}

void stand_in_install(void)
{
    if (!under_wine() || wine_close_handle)
        return;
    wine_close_handle = (BOOL(WINAPI *)(HANDLE))patch_import(GetModuleHandleA(NULL), "kernel32.dll", "CloseHandle",
                                                             (PFN_vkVoidFunction)close_once);
    assert_non_null(LoadLibraryA("vulkan-1.dll"));
    install_vulkan(install_d3d12());
    atexit(stand_in_check_leaks);
}
