/* VK_KHR_external_memory_win32, with opaque handles in both directions and Direct3D's resources as imports. */
#include "stand_in_parts.h"

#define REFUSED VK_ERROR_INVALID_EXTERNAL_HANDLE
#define DIRECT3D_MEMORY (D3D12_MEMORY | D3D11_MEMORY | D3D11_KMT_MEMORY)
#define WIN32_MEMORY (OPAQUE_MEMORY | DIRECT3D_MEMORY)

static stand_in_step failing_step;

void stand_in_fail_next(stand_in_step step)
{
    failing_step = step;
}

static bool fails(stand_in_step step)
{
    if (failing_step != step)
        return false;
    failing_step = STAND_IN_NO_STEP;
    return true;
}

static VkExternalMemoryProperties support_for(VkExternalMemoryHandleTypeFlags type, bool is_image)
{
    VkExternalMemoryFeatureFlags features = VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    if (type == OPAQUE_MEMORY)
        features |= VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT;
    if (type == D3D12_MEMORY || is_image)
        features |= VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT;
    require((type & (type - 1)) == 0, "a query names one handle type");
    const VkExternalMemoryHandleTypeFlags known = is_image ? WIN32_MEMORY : OPAQUE_MEMORY | D3D12_MEMORY;
    return (VkExternalMemoryProperties){(type & known) != 0 ? features : 0, 0, type};
}

static void VKAPI_CALL query_buffer(VkPhysicalDevice device, const VkPhysicalDeviceExternalBufferInfo *info,
                                    VkExternalBufferProperties *answer)
{
    (void)device;
    answer->externalMemoryProperties = support_for(info->handleType, false);
}

static VkResult VKAPI_CALL query_image(VkPhysicalDevice device, const VkPhysicalDeviceImageFormatInfo2 *info,
                                       VkImageFormatProperties2 *answer)
{
    const VkPhysicalDeviceExternalImageFormatInfo *external =
        find_in_chain(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO);
    VkExternalImageFormatProperties *support =
        find_in_chain(answer, VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES);
    if (!external || external->handleType == 0)
        return WINE(vkGetPhysicalDeviceImageFormatProperties2)(device, info, answer);
    if ((external->handleType & WIN32_MEMORY) == 0)
        return VK_ERROR_FORMAT_NOT_SUPPORTED;
    if (support)
        support->externalMemoryProperties = support_for(external->handleType, true);
    return WINE(vkGetPhysicalDeviceImageFormatProperties)(device, info->format, info->type, info->tiling, info->usage,
                                                          info->flags, &answer->imageFormatProperties);
}

resource_shape shape_of_image(const VkImageCreateInfo *info)
{
    return (resource_shape){.flags = info->flags,
                            .usage = info->usage,
                            .sharing_mode = (uint32_t)info->sharingMode,
                            .type = (uint32_t)info->imageType,
                            .format = (uint32_t)info->format,
                            .tiling = (uint32_t)info->tiling,
                            .width = info->extent.width,
                            .height = info->extent.height,
                            .depth = info->extent.depth,
                            .mips = info->mipLevels,
                            .layers = info->arrayLayers,
                            .samples = (uint32_t)info->samples};
}

static bool are_compatible(VkExternalMemoryHandleTypeFlags types)
{
    return require((types & (types - 1)) == 0, "only compatible handle types are combined");
}

static VkResult VKAPI_CALL create_image(VkDevice device, const VkImageCreateInfo *info,
                                        const VkAllocationCallbacks *callbacks, VkImage *image)
{
    const VkExternalMemoryImageCreateInfo *external =
        find_in_chain(info, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    if (external && !(are_compatible(external->handleTypes) &&
                      require(info->initialLayout == VK_IMAGE_LAYOUT_UNDEFINED, "an external image starts undefined")))
        return REFUSED;
    const VkResult result = WINE(vkCreateImage)(device, info, callbacks, image);
    if (result == VK_SUCCESS && external)
        track(&(tracked){
            .object = (uint64_t)*image, .handle_types = external->handleTypes, .shape = shape_of_image(info)});
    return result;
}

static VkResult VKAPI_CALL create_buffer(VkDevice device, const VkBufferCreateInfo *info,
                                         const VkAllocationCallbacks *callbacks, VkBuffer *buffer)
{
    const VkExternalMemoryBufferCreateInfo *external =
        find_in_chain(info, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
    if (external && !are_compatible(external->handleTypes))
        return REFUSED;
    const VkResult result = WINE(vkCreateBuffer)(device, info, callbacks, buffer);
    if (result == VK_SUCCESS && external)
        track(&(tracked){.object = (uint64_t)*buffer,
                         .handle_types = external->handleTypes,
                         .shape = {info->size, info->flags, info->usage, (uint32_t)info->sharingMode}});
    return result;
}

static void VKAPI_CALL destroy_image(VkDevice device, VkImage image, const VkAllocationCallbacks *callbacks)
{
    untrack((uint64_t)image);
    WINE(vkDestroyImage)(device, image, callbacks);
}

static void VKAPI_CALL destroy_buffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks *callbacks)
{
    untrack((uint64_t)buffer);
    WINE(vkDestroyBuffer)(device, buffer, callbacks);
}

/* Fills in the resource that the memory is dedicated to, if there is one. */
static bool take_dedication(const VkMemoryAllocateInfo *info, tracked *memory)
{
    const VkMemoryDedicatedAllocateInfo *dedicated =
        find_in_chain(info, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    memory->dedicated_to = dedicated ? (uint64_t)dedicated->image | (uint64_t)dedicated->buffer : 0;
    const tracked *resource = find_tracked(memory->dedicated_to);
    if (resource)
        memory->shape = resource->shape;
    return require(memory->dedicated_to == 0 || (resource && (resource->handle_types & memory->handle_types) != 0),
                   "a resource declares its memory's handle type");
}

static VkResult export_memory(VkDevice device, const VkMemoryAllocateInfo *info, VkExternalMemoryHandleTypeFlags types,
                              VkDeviceMemory *memory)
{
    const VkExportMemoryWin32HandleInfoKHR *rights =
        find_in_chain(info, VK_STRUCTURE_TYPE_EXPORT_MEMORY_WIN32_HANDLE_INFO_KHR);
    tracked facts = {.handle_types = types, .is_exportable = true};
    if (!require(types == OPAQUE_MEMORY, "only an exportable handle type is exported") ||
        !require(!rights || rights->dwAccess == GENERIC_ALL, "a handle's access is GENERIC_ALL") ||
        !take_dedication(info, &facts))
        return REFUSED;
    facts.shared = create_section(SECTION_OPAQUE_MEMORY, info->allocationSize);
    facts.shared.header->memory_type = info->memoryTypeIndex;
    facts.shared.header->dedicated = facts.shape;
    return allocate_on_section(device, info, facts, memory);
}

static bool repeats_exporter(const VkMemoryAllocateInfo *info, const resource_shape *own, const section_header *made)
{
    return require(info->allocationSize == made->size, "an opaque import repeats the exporter's size") &&
           require(info->memoryTypeIndex == made->memory_type, "an opaque import repeats the exporter's memory type") &&
           require(memcmp(own, &made->dedicated, sizeof *own) == 0,
                   "an opaque import repeats the exporter's dedicated resource");
}

/* The resource's shape is vkd3d's translation of its description, which owes nothing to crossheap's. */
static bool matches_resource(const VkMemoryAllocateInfo *info, const tracked *memory, const section_header *made)
{
    const resource_shape *own = &memory->shape, *theirs = &made->dedicated;
    if (!require(memory->dedicated_to != 0, "the import of a Direct3D resource is dedicated") ||
        !require(info->memoryTypeIndex == made->memory_type, "an import takes a memory type that the handle allows"))
        return false;
    if (made->d3d12.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER)
        return require(own->buffer_size != 0 && own->buffer_size <= made->d3d12.Width,
                       "a buffer fits the D3D12 resource");
    const uint32_t flagged =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_STORAGE_BIT;
    return require(own->type == theirs->type && own->width == theirs->width && own->height == theirs->height &&
                       own->depth == theirs->depth && own->mips == theirs->mips && own->layers == theirs->layers &&
                       own->samples == theirs->samples && own->tiling == VK_IMAGE_TILING_OPTIMAL,
                   "an image has the D3D12 resource's shape") &&
           require(own->format == theirs->format ||
                       (own->flags & theirs->flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) != 0,
                   "an image has the D3D12 resource's format") &&
           require((own->usage & flagged) == (theirs->usage & flagged), "an image has the D3D12 resource's usage");
}

static VkResult import_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                              const VkImportMemoryWin32HandleInfoKHR *import, VkDeviceMemory *memory)
{
    const bool is_opaque = import->handleType == OPAQUE_MEMORY;
    tracked facts = {.handle_types = import->handleType};
    if (!require((import->handleType & WIN32_MEMORY) != 0, "only an importable handle type is imported") ||
        !require(!is_opaque || !import->name, "opaque memory has no name, which could clash") ||
        !take_dedication(info, &facts))
        return REFUSED;
    if (fails(STAND_IN_IMPORT))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    facts.shared = is_opaque ? open_section(import->handle, SECTION_OPAQUE_MEMORY)
                             : open_direct3d(import->handleType, import->handle, import->name);
    const section_header *made = facts.shared.header;
    if (made && (is_opaque ? repeats_exporter(info, &facts.shape, made) : matches_resource(info, &facts, made)))
        return allocate_on_section(device, info, facts, memory);
    close_section(&facts.shared);
    return REFUSED;
}

static VkResult VKAPI_CALL allocate_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                                           const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    const VkExportMemoryAllocateInfo *exported = find_in_chain(info, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    const VkImportMemoryWin32HandleInfoKHR *import =
        find_in_chain(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR);
    if (import)
        return import_memory(device, info, import, memory);
    if (exported)
        return export_memory(device, info, exported->handleTypes, memory);
    return WINE(vkAllocateMemory)(device, info, callbacks, memory);
}

static VkResult check_bind(uint64_t object, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size)
{
    const tracked *shared = find_tracked((uint64_t)memory), *resource = find_tracked(object);
    if (!shared)
        return VK_SUCCESS;
    if (!require(resource && (resource->handle_types & shared->handle_types) != 0,
                 "a resource declares its memory's handle type") ||
        !require(shared->dedicated_to != 0 || resource->shape.buffer_size != 0,
                 "a dedicated-only image has dedicated memory") ||
        !require(shared->dedicated_to == 0 || (shared->dedicated_to == object && offset == 0),
                 "dedicated memory holds its own resource, at offset 0") ||
        !require(offset + size <= shared->shared.header->size, "a resource fits its memory"))
        return REFUSED;
    return fails(STAND_IN_BIND) ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
}

static VkResult check_image_bind(VkDevice device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset)
{
    VkMemoryRequirements needs;
    WINE(vkGetImageMemoryRequirements)(device, image, &needs);
    return check_bind((uint64_t)image, memory, offset, needs.size);
}

static VkResult check_buffer_bind(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    VkMemoryRequirements needs;
    WINE(vkGetBufferMemoryRequirements)(device, buffer, &needs);
    return check_bind((uint64_t)buffer, memory, offset, needs.size);
}

static VkResult VKAPI_CALL bind_image(VkDevice device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset)
{
    const VkResult result = check_image_bind(device, image, memory, offset);
    return result == VK_SUCCESS ? WINE(vkBindImageMemory)(device, image, memory, offset) : result;
}

static VkResult VKAPI_CALL bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    const VkResult result = check_buffer_bind(device, buffer, memory, offset);
    return result == VK_SUCCESS ? WINE(vkBindBufferMemory)(device, buffer, memory, offset) : result;
}

static VkResult VKAPI_CALL bind_images(VkDevice device, uint32_t count, const VkBindImageMemoryInfo *binds)
{
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result = check_image_bind(device, binds[i].image, binds[i].memory, binds[i].memoryOffset);
    return result == VK_SUCCESS ? WINE(vkBindImageMemory2)(device, count, binds) : result;
}

static VkResult VKAPI_CALL bind_buffers(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo *binds)
{
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result = check_buffer_bind(device, binds[i].buffer, binds[i].memory, binds[i].memoryOffset);
    return result == VK_SUCCESS ? WINE(vkBindBufferMemory2)(device, count, binds) : result;
}

static VkResult VKAPI_CALL get_handle(VkDevice device, const VkMemoryGetWin32HandleInfoKHR *info, HANDLE *handle)
{
    (void)device;
    tracked *memory = find_tracked((uint64_t)info->memory);
    if (!require(memory && memory->is_exportable && memory->handle_types == (uint32_t)info->handleType,
                 "memory is exported as a type that it declared") ||
        !require(InterlockedIncrement(&memory->fetches) == 1, "an NT handle is fetched only once"))
        return REFUSED;
    *handle = new_handle(&memory->shared);
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL query_handle(VkDevice device, VkExternalMemoryHandleTypeFlagBits type, HANDLE handle,
                                        VkMemoryWin32HandlePropertiesKHR *answer)
{
    (void)device;
    if (!require((type & DIRECT3D_MEMORY) != 0, "an opaque handle is never queried") ||
        !require(handle != NULL, "a query has a handle"))
        return REFUSED;
    const section resource = open_direct3d(type, handle, NULL);
    if (!resource.header)
        return REFUSED;
    answer->memoryTypeBits = 1U << resource.header->memory_type;
    close_section(&resource);
    return VK_SUCCESS;
}

static void VKAPI_CALL record_barriers(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                                       VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *all,
                                       uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
                                       uint32_t image_count, const VkImageMemoryBarrier *images)
{
    for (uint32_t i = 0; i < image_count; i++) {
        const VkImageMemoryBarrier *image = &images[i];
        const bool changes_sides = (image->srcQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL) !=
                                   (image->dstQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL);
        require(!changes_sides ||
                    (image->oldLayout == VK_IMAGE_LAYOUT_GENERAL && image->newLayout == VK_IMAGE_LAYOUT_GENERAL),
                "an image changes sides in the general layout");
    }
    WINE(vkCmdPipelineBarrier)(commands, from, to, flags, count, all, buffer_count, buffers, image_count, images);
}

const hook memory_hooks[] = {
    HOOK(vkGetPhysicalDeviceExternalBufferProperties, query_buffer),
    HOOK(vkGetPhysicalDeviceImageFormatProperties2, query_image),
    HOOK(vkCreateImage, create_image),
    HOOK(vkCreateBuffer, create_buffer),
    HOOK(vkDestroyImage, destroy_image),
    HOOK(vkDestroyBuffer, destroy_buffer),
    HOOK(vkAllocateMemory, allocate_memory),
    HOOK(vkFreeMemory, free_memory),
    HOOK(vkBindImageMemory, bind_image),
    HOOK(vkBindBufferMemory, bind_buffer),
    HOOK(vkBindImageMemory2, bind_images),
    HOOK(vkBindBufferMemory2, bind_buffers),
    HOOK(vkGetMemoryWin32HandleKHR, get_handle),
    HOOK(vkGetMemoryWin32HandlePropertiesKHR, query_handle),
    HOOK(vkCmdPipelineBarrier, record_barriers),
    {0},
};
