#include "vulkan/dma_buf_import.h"

#include "common/share/kernel_fences.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/dma_buf_formats.h"
#include "vulkan/external.h"
#include "vulkan/resource.h"
#include "vulkan/share_memory.h"
#include "vulkan/share_query.h"

typedef struct picture_import {
    xh_allocator *allocator;
    xh_share_record record;
    uint32_t buffer_count; /* 1, or one for each plane, which makes the image disjoint */
    const xh_os_handle *handles;
    uint64_t sizes[XH_MAX_DMA_BUF_PLANES];
    VkMemoryRequirements requirements[XH_MAX_DMA_BUF_PLANES]; /* of a disjoint image */
    xh_vk_recipe recipe;
    xh_request request;
} picture_import;

static xh_result check_modifier(const picture_import *import)
{
    const xh_dma_buf_facts *layout = &import->record.dma_buf;
    xh_vk_modifiers modifiers;
    xh_vk_list_modifiers(import->allocator, &import->record, &modifiers);
    const VkDrmFormatModifierPropertiesEXT *modifier = xh_vk_find_modifier(&modifiers, layout->modifier);
    if (modifier == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "the device lacks modifier 0x%" PRIx64 " for this fourcc and usage",
                       layout->modifier);
    if (modifier->drmFormatModifierPlaneCount != layout->plane_count)
        return XH_FAIL(XH_ERROR_INVALID_RECORD,
                       "the dma-buf's plane_count is %" PRIu32 ", but this fourcc and modifier have %" PRIu32,
                       layout->plane_count, modifier->drmFormatModifierPlaneCount);
    if (import->buffer_count > 1 && (modifier->drmFormatModifierTilingFeatures & VK_FORMAT_FEATURE_DISJOINT_BIT) == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                       "the device needs all planes of this fourcc and modifier in one buffer");
    return XH_OK;
}

/* Only the driver knows where a tiled plane ends, so that is left to its requirements. */
static xh_result check_plane(const picture_import *import, uint32_t plane)
{
    const xh_dma_buf_facts *layout = &import->record.dma_buf;
    const xh_vk_plane_size size = xh_vk_plane_size_of(&import->record, plane);
    const uint32_t pitch = layout->pitches[plane];
    uint64_t end = (uint64_t)layout->offsets[plane] + 1;
    if (layout->modifier == XH_MODIFIER_LINEAR && size.rows > 0) {
        if (pitch < size.row_bytes)
            return XH_FAIL(XH_ERROR_INVALID_RECORD,
                           "the pitch of the dma-buf's plane %" PRIu32 " is %" PRIu32 ", and a row has %" PRIu64
                           " bytes",
                           plane, pitch, size.row_bytes);
        end = layout->offsets[plane] + (uint64_t)pitch * (size.rows - 1) + size.row_bytes;
    }
    const uint64_t buffer_size = import->sizes[import->buffer_count > 1 ? plane : 0];
    if (end <= buffer_size)
        return XH_OK;
    return XH_FAIL(XH_ERROR_OUT_OF_RANGE, "plane %" PRIu32 " needs %" PRIu64 " bytes of a dma-buf that has %" PRIu64,
                   plane, end, buffer_size);
}

static xh_result check_import(picture_import *import)
{
    xh_result result = xh_vk_check_dma_bufs(import->allocator);
    if (result == XH_OK)
        result = xh_vk_adopt_picture(&import->record);
    if (result == XH_OK)
        result = xh_vk_follow_record(import->allocator, &import->record, &import->recipe, &import->request);
    if (result == XH_OK)
        result = check_modifier(import);
    if (import->buffer_count > 1)
        import->recipe.image.flags |= VK_IMAGE_CREATE_DISJOINT_BIT;
    bool is_dedicated_only = false;
    if (result == XH_OK)
        result = xh_vk_query_external(import->allocator, &import->recipe, VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT,
                                      &is_dedicated_only);
    if (result == XH_OK && is_dedicated_only && import->buffer_count > 1)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "the device needs all planes of a dma-buf in one buffer");
    for (uint32_t i = 0; result == XH_OK && i < import->buffer_count; i++)
        result = xh_get_dma_buf_size(import->handles[i], &import->sizes[i]);
    for (uint32_t i = 0; result == XH_OK && i < import->record.dma_buf.plane_count; i++)
        result = check_plane(import, i);
    return xh_blame_record(result);
}

/* As xh_prepare, which cannot ask about single planes. The allocation itself is the first plane's memory. */
static xh_result prepare_disjoint(picture_import *import)
{
    const xh_vk_allocator *self = xh_vk(import->allocator);
    VkImage image = VK_NULL_HANDLE;
    const VkResult result = self->vk.CreateImage(self->device, &import->recipe.image, self->callbacks, &image);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "vkCreateImage");
    for (uint32_t i = 0; i < import->buffer_count; i++) {
        const VkImagePlaneMemoryRequirementsInfo plane = {VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO, NULL,
                                                          xh_vk_memory_plane(i)};
        const VkImageMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &plane, image};
        VkMemoryRequirements2 answer = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
        self->vk.GetImageMemoryRequirements2(self->device, &info, &answer);
        import->requirements[i] = answer.memoryRequirements;
    }
    xh_request *request = &import->request;
    request->resource = XH_VK_INTEGER(image);
    request->backend_notes = XH_VK_BINDS_PLANES;
    request->is_opaque = true;
    request->use = XH_GPU_USE_DIRECT;
    request->requirements.size = import->requirements[0].size;
    request->requirements.alignment = import->requirements[0].alignment;
    request->requirements.memory_types = import->requirements[0].memoryTypeBits;
    request->requirements.contents = XH_CONTENTS_ANY;
    return XH_OK;
}

/* A plane that the modifier adds may have no rows, and then drivers disagree about its pitch. */
static xh_result check_layout_is_followed(const picture_import *import)
{
    const xh_dma_buf_facts *given = &import->record.dma_buf;
    xh_dma_buf_facts used = *given;
    const xh_result result = xh_vk_read_planes(import->allocator, XH_VK_HANDLE(VkImage, import->request.resource),
                                               import->buffer_count > 1, &used);
    for (uint32_t i = 0; result == XH_OK && i < given->plane_count; i++) {
        const bool has_rows = xh_vk_plane_size_of(&import->record, i).rows > 0;
        if (used.offsets[i] != given->offsets[i] || (has_rows && used.pitches[i] != given->pitches[i]))
            return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                           "the dma-buf's plane %" PRIu32 " has offset %" PRIu32 " and pitch %" PRIu32
                           ", but the driver would use %" PRIu32 " and %" PRIu32,
                           i, given->offsets[i], given->pitches[i], used.offsets[i], used.pitches[i]);
    }
    return result;
}

static xh_result prepare(picture_import *import)
{
    xh_result result =
        import->buffer_count > 1 ? prepare_disjoint(import) : xh_prepare(import->allocator, &import->request);
    if (result != XH_OK)
        return result;
    result = check_layout_is_followed(import);
    if (result != XH_OK)
        xh_abandon(import->allocator, &import->request);
    return result;
}

static xh_result bind_planes(const picture_import *import, xh_allocation *picture)
{
    VkBindImagePlaneMemoryInfo planes[XH_MAX_DMA_BUF_PLANES];
    VkBindImageMemoryInfo binds[XH_MAX_DMA_BUF_PLANES];
    for (uint32_t i = 0; i < import->buffer_count; i++) {
        VkMemoryRequirements whole = import->requirements[i];
        if (whole.size > import->sizes[i])
            return XH_FAIL(XH_ERROR_OUT_OF_RANGE,
                           "for plane %" PRIu32 " the driver needs %" PRIu64 " bytes of a dma-buf that has %" PRIu64, i,
                           whole.size, import->sizes[i]);
        whole.size = import->sizes[i];
        VkDeviceMemory memory = XH_VK_HANDLE(VkDeviceMemory, xh_block_of(picture)->memory.handle);
        const xh_result result = i > 0 ? xh_vk_import_plane(picture, import->handles[i], &whole, &memory) : XH_OK;
        if (result != XH_OK)
            return result;
        planes[i] =
            (VkBindImagePlaneMemoryInfo){VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO, NULL, xh_vk_memory_plane(i)};
        binds[i] = (VkBindImageMemoryInfo){VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, &planes[i],
                                           XH_VK_HANDLE(VkImage, picture->resource), memory, 0};
    }
    const xh_vk_allocator *self = xh_vk(import->allocator);
    return xh_vk_check(self->vk.BindImageMemory2(self->device, import->buffer_count, binds), "vkBindImageMemory2");
}

static xh_result place(picture_import *import, const xh_allocation_desc *desc, xh_allocation **picture)
{
    import->record.dedicated = import->buffer_count == 1;
    import->record.memory_size = import->sizes[0];
    xh_vk_transfer transfer = {
        .import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT, .owns_handle = true, .record = &import->record};
    xh_result result = xh_duplicate_handle(import->handles[0], &transfer.handle);
    if (result != XH_OK)
        return result;
    result = prepare(import);
    if (result == XH_OK)
        result = xh_vk_place_external(import->allocator, &transfer, &import->request, desc, picture);
    if (transfer.owns_handle)
        xh_close_refused_copy(transfer.handle, import->handles[0]);
    return result;
}

static xh_result keep_buffers(const picture_import *import, xh_shared_memory *shared)
{
    for (; shared->dma_buf_count < import->buffer_count; shared->dma_buf_count++) {
        const uint32_t i = shared->dma_buf_count;
        const xh_result result = xh_duplicate_handle(import->handles[i], &shared->dma_bufs[i]);
        if (result != XH_OK)
            return result;
    }
    return XH_OK;
}

xh_result xh_vk_import_picture(xh_allocator *allocator, const xh_share_record *record, const xh_os_handle *handles,
                               const xh_allocation_desc *desc, xh_allocation **allocation)
{
    picture_import import = {.allocator = allocator,
                             .record = *record,
                             .buffer_count = handles != NULL ? record->dma_buf.plane_count : 1,
                             .handles = handles != NULL ? handles : &record->handle};
    xh_allocation *picture = NULL;
    xh_result result = check_import(&import);
    if (result == XH_OK)
        result = place(&import, desc, &picture);
    if (result == XH_OK && import.buffer_count > 1)
        result = bind_planes(&import, picture);
    if (result == XH_OK)
        result = keep_buffers(&import, xh_shared_memory_of(picture));
    if (result == XH_OK)
        *allocation = picture;
    else
        xh_free(picture);
    return result;
}
