/* Simulated buffers and images: creation, requirements and binding. */
#include "vulkan_objects.h"

static sim_vk_resource *new_resource(sim_vk *gpu, sim_vk_kind kind, VkExternalMemoryHandleTypeFlags external_types,
                                     bool is_protected, const VkAllocationCallbacks *callbacks)
{
    CHECK(gpu, !(external_types & ~sim_vk_handle_types(gpu)), "a resource's handle type is not enabled");
    CHECK(gpu, !is_protected || sim_vk_has(gpu, SIM_VK_PROTECTED), "a resource is protected, and that feature is off");
    sim_vk_resource *resource = sim_vk_new(gpu, kind, sizeof *resource, callbacks);
    resource->is_protected = is_protected;
    resource->external_types = external_types;
    resource->requires_dedicated = external_types && gpu->config.require_dedicated;
    return resource;
}

static VkMemoryRequirements needs_of(const sim_vk *gpu, uint64_t size, uint64_t alignment, uint32_t types)
{
    const uint32_t all = (uint32_t)((UINT64_C(1) << gpu->config.memory.memoryTypeCount) - 1);
    return (VkMemoryRequirements){xh_align_up(size, alignment), alignment, types & all};
}

static VKAPI_ATTR VkResult VKAPI_CALL create_buffer(VkDevice device, const VkBufferCreateInfo *info,
                                                    const VkAllocationCallbacks *callbacks, VkBuffer *handle)
{
    const VkBufferUsageFlags in_descriptors = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                              VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                                              VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, "vkCreateBuffer");
    const bool bounded = sim_vk_has(gpu, SIM_VK_MAINTENANCE4);
    if (!REQUIRE(gpu, info->size > 0 && (info->usage || info->pNext), "a buffer has no size or no usage") ||
        !REQUIRE(gpu, info->size <= (bounded ? gpu->config.max_allocation_size : XH_MAX_SIZE), "a buffer is too large"))
        result = BROKEN_RULE;
    if (result != VK_SUCCESS)
        return sim_vk_leave(gpu, result);
    const VkExternalMemoryBufferCreateInfo *external = FIND(info->pNext, EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
    sim_vk_resource *buffer = new_resource(gpu, SIM_VK_BUFFER, external ? external->handleTypes : 0,
                                           info->flags & VK_BUFFER_CREATE_PROTECTED_BIT, callbacks);
    const uint64_t least = info->usage & in_descriptors ? gpu->config.offset_alignment : 1;
    const VkBufferUsageFlags of_descriptors =
        VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT | VK_BUFFER_USAGE_SAMPLER_DESCRIPTOR_BUFFER_BIT_EXT;
    const uint32_t apart = gpu->config.descriptor_buffer_types;
    const uint32_t types = apart && (info->usage & of_descriptors) ? apart : gpu->config.buffer_types & ~apart;
    buffer->needs = needs_of(gpu, info->size, xh_max(gpu->config.buffer_alignment, least), types);
    buffer->size = info->size;
    buffer->usage = info->usage;
    *handle = HANDLE_OF(VkBuffer, buffer);
    return sim_vk_leave(gpu, VK_SUCCESS);
}

static bool check_image(sim_vk *gpu, const VkImageCreateInfo *info)
{
    const VkImageUsageFlags attachments = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT |
                                          VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    const VkImageUsageFlags transient = VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
    const VkPhysicalDeviceImageFormatInfo2 query = {.format = info->format,
                                                    .type = info->imageType,
                                                    .tiling = info->tiling,
                                                    .usage = info->usage,
                                                    .flags = info->flags};
    const VkExtent3D size = info->extent;
    VkImageFormatProperties most;
    return REQUIRE(gpu, info->usage && sim_vk_image_limits(gpu, &query, &most) == VK_SUCCESS,
                   "format %d is unsupported for an image's type and usage", (int)info->format) &&
           REQUIRE(gpu,
                   size.width - 1 < most.maxExtent.width && size.height - 1 < most.maxExtent.height &&
                       size.depth - 1 < most.maxExtent.depth && info->arrayLayers - 1 < most.maxArrayLayers,
                   "an image's extent or layers are 0 or past the limit") &&
           REQUIRE(gpu,
                   info->mipLevels - 1 < most.maxMipLevels &&
                       info->mipLevels - 1 <= xh_highest_bit(size.width | size.height | size.depth),
                   "an image has %u mips", info->mipLevels) &&
           REQUIRE(gpu,
                   (info->samples & most.sampleCounts) && xh_is_power_of_two_or_zero(info->samples) &&
                       (info->samples == VK_SAMPLE_COUNT_1_BIT || info->mipLevels == 1),
                   "an image has %u samples", (uint32_t)info->samples) &&
           REQUIRE(gpu,
                   !(info->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) ||
                       (info->imageType == VK_IMAGE_TYPE_2D && size.width == size.height && info->arrayLayers >= 6),
                   "a cube is malformed") &&
           REQUIRE(gpu,
                   !(info->usage & transient) ||
                       ((info->usage & attachments) && !(info->usage & ~(attachments | transient))),
                   "a transient image is not purely an attachment");
}

static VKAPI_ATTR VkResult VKAPI_CALL create_image(VkDevice device, const VkImageCreateInfo *info,
                                                   const VkAllocationCallbacks *callbacks, VkImage *handle)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, "vkCreateImage");
    sim_vk_picture picture;
    if (!check_image(gpu, info))
        result = BROKEN_RULE;
    if (result == VK_SUCCESS)
        result = sim_vk_lay_out_picture(gpu, info, &picture);
    if (result != VK_SUCCESS)
        return sim_vk_leave(gpu, result);
    const VkExternalMemoryImageCreateInfo *external = FIND(info->pNext, EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    sim_vk_resource *image = new_resource(gpu, SIM_VK_IMAGE, external ? external->handleTypes : 0,
                                          info->flags & VK_IMAGE_CREATE_PROTECTED_BIT, callbacks);
    CHECK(gpu, !image->external_types || info->initialLayout == VK_IMAGE_LAYOUT_UNDEFINED,
          "an external image does not start undefined");
    const uint64_t size = picture.plane_count ? sim_vk_picture_size(&picture, 0) : sim_vk_image_size(info);
    image->picture = picture;
    image->needs = needs_of(gpu, size, gpu->config.image_alignment, gpu->config.image_types);
    image->image = *info;
    image->usage = info->usage;
    *handle = HANDLE_OF(VkImage, image);
    return sim_vk_leave(gpu, VK_SUCCESS);
}

static void destroy(sim_vk_resource *resource, const VkAllocationCallbacks *callbacks)
{
    if (!resource)
        return;
    sim_vk_memory *memory = resource->memory;
    if (memory && memory->object.kind == SIM_VK_MEMORY) {
        memory->facts.resources--;
        if (resource->is_tenant)
            sim_remove_tenant(&memory->tenants, resource->offset);
    }
    sim_vk_release(memory);
    for (uint32_t i = 0; i < resource->picture.plane_count; i++)
        sim_vk_release(resource->picture.memories[i]);
    free(resource->layouts);
    sim_vk_kill(&resource->object, callbacks);
}

static VKAPI_ATTR void VKAPI_CALL destroy_buffer(VkDevice device, VkBuffer buffer,
                                                 const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkDestroyBuffer");
    destroy(buffer ? LIVE(gpu, buffer, SIM_VK_BUFFER) : NULL, callbacks);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL destroy_image(VkDevice device, VkImage image, const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkDestroyImage");
    destroy(image ? LIVE(gpu, image, SIM_VK_IMAGE) : NULL, callbacks);
    sim_leave(&gpu->driver);
}

static bool is_disjoint(const sim_vk_resource *image)
{
    return image->image.flags & VK_IMAGE_CREATE_DISJOINT_BIT;
}

static void tell_needs(const sim_vk_resource *resource, VkMemoryRequirements2 *needs)
{
    if (!resource)
        return;
    needs->memoryRequirements = resource->needs;
    VkMemoryDedicatedRequirements *dedicated = (void *)FIND(needs->pNext, MEMORY_DEDICATED_REQUIREMENTS);
    const uint64_t from = resource->object.gpu->config.prefer_dedicated_from;
    if (dedicated) {
        dedicated->requiresDedicatedAllocation = resource->requires_dedicated;
        dedicated->prefersDedicatedAllocation = resource->requires_dedicated || (from && resource->needs.size >= from);
    }
}

static VKAPI_ATTR void VKAPI_CALL get_buffer_needs(VkDevice device, const VkBufferMemoryRequirementsInfo2 *info,
                                                   VkMemoryRequirements2 *needs)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkGetBufferMemoryRequirements2");
    tell_needs(LIVE(gpu, info->buffer, SIM_VK_BUFFER), needs);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL get_image_needs(VkDevice device, const VkImageMemoryRequirementsInfo2 *info,
                                                  VkMemoryRequirements2 *needs)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkGetImageMemoryRequirements2");
    const sim_vk_resource *image = LIVE(gpu, info->image, SIM_VK_IMAGE);
    const VkImagePlaneMemoryRequirementsInfo *plane = FIND(info->pNext, IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO);
    uint32_t index = 0;
    tell_needs(image, needs);
    if (image && image->picture.plane_count > 0 &&
        REQUIRE(gpu, !plane == !is_disjoint(image), "only a disjoint image has requirements by plane") && plane &&
        sim_vk_find_memory_plane(image, plane->planeAspect, &index))
        needs->memoryRequirements.size = sim_vk_picture_size(&image->picture, plane->planeAspect);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL get_buffer_needs_1_0(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
    VkMemoryRequirements2 answer = {0};
    get_buffer_needs(device, &(VkBufferMemoryRequirementsInfo2){.buffer = buffer}, &answer);
    *needs = answer.memoryRequirements;
}

static VKAPI_ATTR void VKAPI_CALL get_image_needs_1_0(VkDevice device, VkImage image, VkMemoryRequirements *needs)
{
    VkMemoryRequirements2 answer = {0};
    get_image_needs(device, &(VkImageMemoryRequirementsInfo2){.image = image}, &answer);
    *needs = answer.memoryRequirements;
}

static bool check_binding(sim_vk *gpu, const sim_vk_resource *resource, const sim_vk_memory *memory, uint64_t offset)
{
    const bool external = resource->external_types != 0;
    const bool must_be_dedicated =
        resource->requires_dedicated || (gpu->config.dedicated_only && memory->fd >= 0 && external);
    const VkExternalMemoryHandleTypeFlags handle_types = memory->facts.export_types | memory->import_type;
    const bool addressed =
        resource->object.kind == SIM_VK_BUFFER && (resource->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    return REQUIRE(gpu, !resource->memory, "a resource is bound twice") &&
           REQUIRE(gpu, resource->needs.memoryTypeBits >> memory->facts.type & 1,
                   "a resource is bound to type %u, which it does not accept", memory->facts.type) &&
           REQUIRE(gpu, offset % resource->needs.alignment == 0, "offset %.0f is misaligned", (double)offset) &&
           REQUIRE(gpu, xh_range_fits(offset, resource->needs.size, memory->facts.size),
                   "a resource at %.0f passes the end of its memory", (double)offset) &&
           REQUIRE(gpu, !memory->facts.dedicated || (memory->dedicated_to == resource && offset == 0),
                   "dedicated memory is bound to another resource") &&
           REQUIRE(gpu, memory->facts.dedicated || !must_be_dedicated, "a resource requires dedicated memory") &&
           REQUIRE(gpu, !addressed || memory->facts.addressable, "a buffer's memory lacks the address flag") &&
           REQUIRE(gpu, resource->is_protected == ((memory->properties & VK_MEMORY_PROPERTY_PROTECTED_BIT) != 0),
                   "only one of a resource and its memory is protected") &&
           REQUIRE(gpu, !handle_types || (handle_types & resource->external_types),
                   "a resource does not declare its memory's handle type");
}

static VkResult bind(sim_vk *gpu, sim_vk_resource *resource, VkDeviceMemory handle, uint64_t offset)
{
    sim_vk_memory *memory = LIVE(gpu, handle, SIM_VK_MEMORY);
    if (!resource || !memory || !check_binding(gpu, resource, memory, offset))
        return BROKEN_RULE;
    const bool linear = resource->object.kind == SIM_VK_BUFFER || resource->image.tiling == VK_IMAGE_TILING_LINEAR;
    const sim_tenant tenant = {offset, resource->needs.size, linear};
    resource->is_tenant = sim_add_tenant(&gpu->driver, &memory->tenants, tenant, gpu->config.granularity);
    resource->memory = sim_vk_retain(memory);
    resource->offset = offset;
    memory->facts.resources++;
    return VK_SUCCESS;
}

static VkResult bind_image_or_plane(sim_vk *gpu, const VkBindImageMemoryInfo *info)
{
    sim_vk_resource *image = LIVE(gpu, info->image, SIM_VK_IMAGE);
    const VkBindImagePlaneMemoryInfo *plane = FIND(info->pNext, BIND_IMAGE_PLANE_MEMORY_INFO);
    if (!image || image->picture.plane_count == 0)
        return bind(gpu, image, info->memory, info->memoryOffset);
    if (!REQUIRE(gpu, !plane == !is_disjoint(image), "only a disjoint image is bound by plane"))
        return BROKEN_RULE;
    if (!plane)
        return bind(gpu, image, info->memory, info->memoryOffset);
    sim_vk_memory *memory = LIVE(gpu, info->memory, SIM_VK_MEMORY);
    uint32_t index = 0;
    if (!memory || !sim_vk_find_memory_plane(image, plane->planeAspect, &index) ||
        !REQUIRE(gpu, !memory->facts.dedicated && info->memoryOffset == 0, "a plane's memory is dedicated, or offset"))
        return BROKEN_RULE;
    sim_vk_resource alone = *image;
    alone.memory = index == 0 ? image->memory : image->picture.memories[index];
    alone.needs.size = sim_vk_picture_size(&image->picture, plane->planeAspect);
    if (!check_binding(gpu, &alone, memory, 0))
        return BROKEN_RULE;
    *(index == 0 ? &image->memory : &image->picture.memories[index]) = sim_vk_retain(memory);
    memory->facts.resources += index == 0;
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL bind_buffers(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo *infos)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, "vkBindBufferMemory2");
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result = bind(gpu, LIVE(gpu, infos[i].buffer, SIM_VK_BUFFER), infos[i].memory, infos[i].memoryOffset);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL bind_images(VkDevice device, uint32_t count, const VkBindImageMemoryInfo *infos)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, "vkBindImageMemory2");
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result = bind_image_or_plane(gpu, &infos[i]);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                                                  VkDeviceSize offset)
{
    return bind_buffers(device, 1, &(VkBindBufferMemoryInfo){.buffer = buffer, memory, offset});
}

static VKAPI_ATTR VkResult VKAPI_CALL bind_image(VkDevice device, VkImage image, VkDeviceMemory memory,
                                                 VkDeviceSize offset)
{
    return bind_images(device, 1, &(VkBindImageMemoryInfo){.image = image, memory, offset});
}

static VKAPI_ATTR VkDeviceAddress VKAPI_CALL get_address(VkDevice device, const VkBufferDeviceAddressInfo *info)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkGetBufferDeviceAddress");
    const sim_vk_resource *buffer = LIVE(gpu, info->buffer, SIM_VK_BUFFER);
    VkDeviceAddress address = 0;
    if (buffer && REQUIRE(gpu, buffer->memory && (buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT),
                          "the address of a buffer that has none is asked for"))
        address = buffer->memory->address + buffer->offset;
    sim_leave(&gpu->driver);
    return address;
}

static VKAPI_ATTR void VKAPI_CALL get_subresource_layout(VkDevice device, VkImage handle,
                                                         const VkImageSubresource *subresource,
                                                         VkSubresourceLayout *layout)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkGetImageSubresourceLayout");
    const sim_vk_resource *image = LIVE(gpu, handle, SIM_VK_IMAGE);
    uint32_t index = 0;
    if (image && image->picture.plane_count > 0) {
        if (sim_vk_find_memory_plane(image, subresource->aspectMask, &index))
            *layout = image->picture.planes[index];
    } else if (image &&
               REQUIRE(gpu, image->image.tiling == VK_IMAGE_TILING_LINEAR, "an optimal image has no known layout")) {
        const sim_vk_plane plane = sim_vk_plane_of(&image->image, *subresource);
        *layout = (VkSubresourceLayout){plane.offset, plane.layer_bytes, plane.row_bytes, plane.layer_bytes,
                                        plane.slice_bytes};
    }
    sim_leave(&gpu->driver);
}

uint8_t *sim_vk_buffer_bytes(sim_vk *gpu, VkBuffer buffer)
{
    sim_lock(&gpu->driver);
    const sim_vk_resource *object = LIVE(gpu, buffer, SIM_VK_BUFFER);
    uint8_t *bytes = NULL;
    if (object && LIVE(gpu, object->memory, SIM_VK_MEMORY))
        bytes = sim_vk_device_bytes(object->memory) + object->offset;
    sim_leave(&gpu->driver);
    return bytes;
}

const sim_vk_entry sim_vk_resource_entries[] = {
    ENTRY_1_0(CreateBuffer, create_buffer),
    ENTRY_1_0(CreateImage, create_image),
    ENTRY_1_0(DestroyBuffer, destroy_buffer),
    ENTRY_1_0(DestroyImage, destroy_image),
    ENTRY_1_0(GetBufferMemoryRequirements, get_buffer_needs_1_0),
    ENTRY_1_0(GetImageMemoryRequirements, get_image_needs_1_0),
    ENTRY_1_1(GetBufferMemoryRequirements2, get_buffer_needs),
    ENTRY_1_1(GetImageMemoryRequirements2, get_image_needs),
    ENTRY_1_0(BindBufferMemory, bind_buffer),
    ENTRY_1_0(BindImageMemory, bind_image),
    ENTRY_1_1(BindBufferMemory2, bind_buffers),
    ENTRY_1_1(BindImageMemory2, bind_images),
    ENTRY(GetBufferDeviceAddress, get_address, VK_API_VERSION_1_2, SIM_VK_ADDRESS),
    ENTRY_1_0(GetImageSubresourceLayout, get_subresource_layout),
    {0},
};
