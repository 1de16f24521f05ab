/* Simulated memory objects: allocation, mapping, and the two copies of memory that is not coherent. */
#include "vulkan_objects.h"

#define HOST_POINTER VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

static uint32_t heap_of(const sim_vk *gpu, uint32_t type)
{
    return gpu->config.memory.memoryTypes[type].heapIndex;
}

static bool check_limits(sim_vk *gpu, const VkMemoryAllocateInfo *info)
{
    const VkPhysicalDeviceMemoryProperties *memory = &gpu->config.memory;
    const uint32_t type = info->memoryTypeIndex;
    if (!REQUIRE(gpu, type < memory->memoryTypeCount, "memory type %u does not exist", type))
        return false;
    const VkMemoryPropertyFlags flags = memory->memoryTypes[type].propertyFlags;
    const double size = (double)info->allocationSize;
    return REQUIRE(gpu, info->allocationSize > 0, "a memory object has a size of 0") &&
           REQUIRE(gpu, info->allocationSize <= memory->memoryHeaps[heap_of(gpu, type)].size,
                   "%.0f bytes are more than the heap of type %u", size, type) &&
           REQUIRE(gpu, info->allocationSize <= gpu->config.max_allocation_size,
                   "%.0f bytes are more than maxMemoryAllocationSize", size) &&
           REQUIRE(gpu, gpu->driver.live_memories < gpu->config.max_allocation_count,
                   "maxMemoryAllocationCount is exceeded") &&
           REQUIRE(gpu, !(flags & VK_MEMORY_PROPERTY_PROTECTED_BIT) || sim_vk_has(gpu, SIM_VK_PROTECTED),
                   "type %u is protected, and that feature is off", type) &&
           REQUIRE(gpu,
                   !(flags & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD) || sim_vk_has(gpu, SIM_VK_DEVICE_COHERENT),
                   "type %u is device-coherent, and that feature is off", type);
}

static void check_chain(sim_vk *gpu, const VkBaseInStructure *chain)
{
    for (; chain; chain = chain->pNext)
        CHECK(gpu, !sim_vk_find(chain->pNext, chain->sType), "structure %d is chained twice", (int)chain->sType);
}

static void read_dedication(sim_vk_memory *memory, const void *chain)
{
    sim_vk *gpu = memory->object.gpu;
    const VkMemoryDedicatedAllocateInfo *info = FIND(chain, MEMORY_DEDICATED_ALLOCATE_INFO);
    if (!info || (!info->image && !info->buffer))
        return;
    CHECK(gpu, !info->image || !info->buffer, "memory is dedicated to both a buffer and an image");
    const sim_vk_resource *resource =
        info->image ? LIVE(gpu, info->image, SIM_VK_IMAGE) : LIVE(gpu, info->buffer, SIM_VK_BUFFER);
    if (!resource)
        return;
    CHECK(gpu, !(resource->image.flags & VK_IMAGE_CREATE_DISJOINT_BIT), "memory is dedicated to a disjoint image");
    /* Older revisions of the specification demand equal sizes. An importer has to repeat the exporter's. */
    const bool imports = FIND(chain, IMPORT_MEMORY_FD_INFO_KHR) || FIND(chain, IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR);
    CHECK(gpu, imports || memory->facts.size == resource->needs.size,
          "dedicated memory has %.0f bytes, its resource needs %.0f", (double)memory->facts.size,
          (double)resource->needs.size);
    memory->dedicated_to = resource;
    memory->facts.dedicated = true;
}

static void read_options(sim_vk_memory *memory, const void *chain)
{
    sim_vk *gpu = memory->object.gpu;
    check_chain(gpu, chain);
    read_dedication(memory, chain);
    const VkMemoryAllocateFlagsInfo *flags = FIND(chain, MEMORY_ALLOCATE_FLAGS_INFO);
    memory->facts.addressable = flags && (flags->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
    CHECK(gpu, !memory->facts.addressable || sim_vk_has(gpu, SIM_VK_ADDRESS), "the address flag's feature is off");
    const VkMemoryPriorityAllocateInfoEXT *priority = FIND(chain, MEMORY_PRIORITY_ALLOCATE_INFO_EXT);
    memory->facts.priority = priority ? priority->priority : 0.5F;
    CHECK(gpu, !priority || sim_vk_has(gpu, SIM_VK_PRIORITY), "a priority is given, and that feature is off");
    CHECK(gpu, memory->facts.priority >= 0 && memory->facts.priority <= 1, "a priority is outside 0 to 1");
    const VkExportMemoryAllocateInfo *export_info = FIND(chain, EXPORT_MEMORY_ALLOCATE_INFO);
    memory->facts.export_types = export_info ? export_info->handleTypes : 0;
    CHECK(gpu, !(memory->facts.export_types & ~sim_vk_handle_types(gpu)), "an export's handle type is not enabled");
}

static bool takes_host_pages(const sim_vk *gpu, VkMemoryPropertyFlags properties)
{
    return gpu->config.host_pages_unmappable ? !(properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
                                             : (properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
}

static VkResult import_host_pointer(sim_vk_memory *memory, const VkImportMemoryHostPointerInfoEXT *import)
{
    sim_vk *gpu = memory->object.gpu;
    if (!REQUIRE(gpu, sim_vk_has(gpu, SIM_VK_HOST_POINTER), "host pointers are not enabled") ||
        !REQUIRE(gpu, ((uintptr_t)import->pHostPointer | memory->facts.size) % 4096 == 0,
                 "an imported host pointer or its size is misaligned") ||
        !REQUIRE(gpu, !memory->facts.dedicated, "an imported host pointer is dedicated") ||
        !REQUIRE(gpu, takes_host_pages(gpu, memory->properties),
                 "a host pointer is imported into a type that was not offered"))
        return BROKEN_RULE;
    memory->device_bytes = import->pHostPointer;
    memory->import_type = HOST_POINTER;
    memory->facts.imported = true;
    return VK_SUCCESS;
}

static VkResult attach_outside_bytes(sim_vk_memory *memory, const void *chain)
{
    const VkImportMemoryHostPointerInfoEXT *host = FIND(chain, IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    if (host && host->handleType)
        return import_host_pointer(memory, host);
    return sim_vk_share_memory(memory, chain);
}

static void destroy(sim_vk_memory *memory, const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = memory->object.gpu;
    sim_release_memory(&gpu->driver, heap_of(gpu, memory->facts.type), memory->facts.size);
    if (memory->fd >= 0)
        sim_vk_unshare_memory(memory);
    else if (memory->import_type != HOST_POINTER)
        sim_destroy_pages(memory->device_bytes, memory->facts.size);
    sim_destroy_pages(memory->host_bytes, memory->facts.size);
    sim_free_tenants(&memory->tenants);
    sim_vk_kill(&memory->object, callbacks);
}

static VKAPI_ATTR VkResult VKAPI_CALL allocate_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                                                      const VkAllocationCallbacks *callbacks, VkDeviceMemory *handle)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, "vkAllocateMemory");
    const uint32_t type = info->memoryTypeIndex;
    if (!check_limits(gpu, info))
        result = BROKEN_RULE;
    if (result == VK_SUCCESS && !sim_claim_memory(&gpu->driver, type, heap_of(gpu, type), info->allocationSize))
        result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (result != VK_SUCCESS)
        return sim_vk_leave(gpu, result);
    sim_vk_memory *memory = sim_vk_new(gpu, SIM_VK_MEMORY, sizeof *memory, callbacks);
    memory->facts = (sim_vk_memory_facts){.size = info->allocationSize, .type = type};
    memory->properties = gpu->config.memory.memoryTypes[type].propertyFlags;
    memory->fd = -1;
    memory->address = gpu->state->next_address;
    gpu->state->next_address += xh_align_up(info->allocationSize, 64 * XH_KIB);
    read_options(memory, info->pNext);
    result = attach_outside_bytes(memory, info->pNext);
    gpu->last_memory = memory->facts;
    if (result == VK_SUCCESS)
        *handle = HANDLE_OF(VkDeviceMemory, memory);
    else
        destroy(memory, callbacks);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR void VKAPI_CALL free_memory(VkDevice device, VkDeviceMemory handle,
                                              const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkFreeMemory");
    sim_vk_memory *memory = handle ? LIVE(gpu, handle, SIM_VK_MEMORY) : NULL;
    if (memory)
        destroy(memory, callbacks);
    sim_leave(&gpu->driver);
}

uint8_t *sim_vk_device_bytes(sim_vk_memory *memory)
{
    if (!memory->device_bytes)
        memory->device_bytes = sim_create_pages(memory->facts.size);
    return memory->device_bytes;
}

static uint8_t *host_bytes(sim_vk_memory *memory)
{
    if (memory->properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
        return sim_vk_device_bytes(memory);
    if (!memory->host_bytes)
        memory->host_bytes = sim_create_pages(memory->facts.size);
    return memory->host_bytes;
}

static VKAPI_ATTR VkResult VKAPI_CALL map_memory(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset,
                                                 VkDeviceSize size, VkMemoryMapFlags flags, void **data)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkMapMemory");
    sim_vk_memory *memory = LIVE(gpu, handle, SIM_VK_MEMORY);
    if (!memory)
        return sim_vk_leave(gpu, BROKEN_RULE);
    const uint64_t length = size == VK_WHOLE_SIZE ? memory->facts.size - offset : size;
    if (!REQUIRE(gpu, memory->properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, "mapped memory is not host-visible") ||
        !REQUIRE(gpu, !memory->facts.mapped, "memory is mapped twice") ||
        !REQUIRE(gpu, !flags && length && xh_range_fits(offset, length, memory->facts.size), "a mapping is malformed"))
        return sim_vk_leave(gpu, BROKEN_RULE);
    if (result == VK_SUCCESS) {
        memory->facts.mapped = true;
        memory->map_start = offset;
        memory->map_end = offset + length;
        *data = host_bytes(memory) + offset;
    }
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR void VKAPI_CALL unmap_memory(VkDevice device, VkDeviceMemory handle)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkUnmapMemory");
    sim_vk_memory *memory = LIVE(gpu, handle, SIM_VK_MEMORY);
    if (memory && REQUIRE(gpu, memory->facts.mapped, "memory that is not mapped is unmapped"))
        memory->facts.mapped = false;
    sim_leave(&gpu->driver);
}

static void carry_range(sim_vk *gpu, const VkMappedMemoryRange *range, bool to_device)
{
    sim_vk_memory *memory = LIVE(gpu, range->memory, SIM_VK_MEMORY);
    if (!memory)
        return;
    const uint64_t atom = gpu->config.atom, start = range->offset;
    const uint64_t size = range->size == VK_WHOLE_SIZE ? memory->map_end - start : range->size;
    gpu->last_range = *range;
    if (!REQUIRE(gpu, memory->facts.mapped && start >= memory->map_start && xh_range_fits(start, size, memory->map_end),
                 "a range of %.0f bytes at %.0f is outside the mapping", (double)size, (double)start) ||
        !REQUIRE(gpu, start % atom == 0 && (size % atom == 0 || start + size == memory->facts.size),
                 "a range of %.0f bytes at %.0f splits an atom", (double)size, (double)start))
        return;
    uint8_t *host = host_bytes(memory) + start, *device = sim_vk_device_bytes(memory) + start;
    if (host != device)
        memcpy(to_device ? device : host, to_device ? host : device, size);
}

static VkResult carry_ranges(VkDevice device, const char *call, uint32_t count, const VkMappedMemoryRange *ranges,
                             bool to_device)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, call);
    CHECK(gpu, count > 0, "%s has no ranges", call);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        carry_range(gpu, &ranges[i], to_device);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL flush(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    return carry_ranges(device, "vkFlushMappedMemoryRanges", count, ranges, true);
}

static VKAPI_ATTR VkResult VKAPI_CALL invalidate(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    return carry_ranges(device, "vkInvalidateMappedMemoryRanges", count, ranges, false);
}

static VKAPI_ATTR void VKAPI_CALL set_priority(VkDevice device, VkDeviceMemory handle, float priority)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkSetDeviceMemoryPriorityEXT");
    sim_vk_memory *memory = LIVE(gpu, handle, SIM_VK_MEMORY);
    if (memory && REQUIRE(gpu, priority >= 0 && priority <= 1, "a priority is outside 0 to 1"))
        memory->facts.priority = priority;
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_host_pointer_properties(VkDevice device,
                                                                  VkExternalMemoryHandleTypeFlagBits type,
                                                                  const void *pointer,
                                                                  VkMemoryHostPointerPropertiesEXT *properties)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkGetMemoryHostPointerPropertiesEXT");
    CHECK(gpu, type == HOST_POINTER && (uintptr_t)pointer % 4096 == 0, "a host pointer is misaligned or mistyped");
    properties->memoryTypeBits = 0;
    for (uint32_t i = 0; i < gpu->config.memory.memoryTypeCount && result == VK_SUCCESS; i++) {
        if (takes_host_pages(gpu, gpu->config.memory.memoryTypes[i].propertyFlags))
            properties->memoryTypeBits |= gpu->config.handle_memory_types & 1U << i;
    }
    return sim_vk_leave(gpu, result);
}

sim_vk_memory_facts sim_vk_inspect(sim_vk *gpu, VkDeviceMemory memory)
{
    sim_lock(&gpu->driver);
    const sim_vk_memory *object = LIVE(gpu, memory, SIM_VK_MEMORY);
    const sim_vk_memory_facts facts = object ? object->facts : (sim_vk_memory_facts){0};
    sim_leave(&gpu->driver);
    return facts;
}

uint8_t *sim_vk_memory_bytes(sim_vk *gpu, VkDeviceMemory memory)
{
    sim_lock(&gpu->driver);
    sim_vk_memory *object = LIVE(gpu, memory, SIM_VK_MEMORY);
    uint8_t *bytes = object ? sim_vk_device_bytes(object) : NULL;
    sim_leave(&gpu->driver);
    return bytes;
}

const sim_vk_entry sim_vk_memory_entries[] = {
    ENTRY_1_0(AllocateMemory, allocate_memory),
    ENTRY_1_0(FreeMemory, free_memory),
    ENTRY_1_0(MapMemory, map_memory),
    ENTRY_1_0(UnmapMemory, unmap_memory),
    ENTRY_1_0(FlushMappedMemoryRanges, flush),
    ENTRY_1_0(InvalidateMappedMemoryRanges, invalidate),
    ENTRY(SetDeviceMemoryPriorityEXT, set_priority, 0, SIM_VK_PAGEABLE),
    ENTRY(GetMemoryHostPointerPropertiesEXT, get_host_pointer_properties, 0, SIM_VK_HOST_POINTER),
    {0},
};
