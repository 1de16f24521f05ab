#include "vulkan/dma_buf.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/dma_buf_formats.h"
#include "vulkan/dma_buf_import.h"
#include "vulkan/external.h"
#include "vulkan/share_memory.h"

/* A linear picture is for other devices, whose rules this driver does not know. AMD's GPUs demand pitches of this
 * multiple, which suits the others too. Decoders and rasterisers work on blocks of up to this many rows. */
#define LINEAR_PITCH_ALIGNMENT 256
#define LINEAR_ROW_ALIGNMENT 16

/* Keeps those of the driver's modifiers that the consumer accepts and the driver can export at this size. */
static xh_result choose_modifiers(xh_allocator *allocator, const xh_share_record *record, const uint64_t *accepted,
                                  uint32_t accepted_count, xh_vk_modifiers *chosen)
{
    xh_vk_list_modifiers(allocator, record, chosen);
    const uint32_t listed = chosen->count;
    chosen->count = 0;
    for (uint32_t i = 0; i < listed; i++) {
        bool is_possible = false;
        for (uint32_t j = 0; j < accepted_count && !is_possible; j++)
            is_possible = accepted[j] == chosen->items[i].drmFormatModifier;
        const xh_result result = is_possible
                                     ? xh_vk_try_modifier(allocator, record, &chosen->items[i],
                                                          VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT, &is_possible)
                                     : XH_OK;
        if (result != XH_OK)
            return result;
        if (is_possible)
            chosen->items[chosen->count++] = chosen->items[i];
    }
    if (chosen->count > 0)
        return XH_OK;
    return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                   "the device can export this fourcc, size and usage with none of the %" PRIu32 " picture.modifiers",
                   accepted_count);
}

/* Gives the bytes that it needs, or 0 if a dma-buf's 32 bits cannot describe it. */
static uint64_t lay_out_linear(xh_share_record *record)
{
    xh_dma_buf_facts *layout = &record->dma_buf;
    uint64_t size = 0;
    for (uint32_t i = 0; i < layout->plane_count && size <= UINT32_MAX; i++) {
        const xh_vk_plane_size plane = xh_vk_plane_size_of(record, i);
        layout->offsets[i] = (uint32_t)size;
        layout->pitches[i] = (uint32_t)xh_align_up(plane.row_bytes, LINEAR_PITCH_ALIGNMENT);
        size += layout->pitches[i] * xh_align_up(plane.rows, LINEAR_ROW_ALIGNMENT);
    }
    return size <= UINT32_MAX ? size : 0;
}

/* What the consumer is told must come from the driver. A failure abandons the request. */
static xh_result adopt_planes(xh_allocator *allocator, xh_request *request, xh_dma_buf_facts *layout)
{
    xh_result result = xh_vk_read_planes(allocator, XH_VK_HANDLE(VkImage, request->resource), false, layout);
    for (uint32_t i = 1; result == XH_OK && i < layout->plane_count; i++) {
        if (layout->offsets[i] == layout->offsets[i - 1])
            result = XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                             "the driver does not tell where plane %" PRIu32 " of modifier 0x%" PRIx64 " starts", i,
                             layout->modifier);
    }
    if (result != XH_OK)
        xh_abandon(allocator, request);
    return result;
}

static xh_result prepare_linear(xh_allocator *allocator, xh_share_record *record, xh_vk_recipe *recipe,
                                xh_request *request)
{
    const uint64_t size = lay_out_linear(record);
    if (size == 0)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "picture.width and height make a dma-buf of more than 4 GiB");
    xh_result result = xh_vk_follow_record(allocator, record, recipe, request);
    if (result == XH_OK)
        result = xh_prepare(allocator, request);
    if (result == XH_OK)
        result = adopt_planes(allocator, request, &record->dma_buf);
    /* lavapipe leaves the padding between planes out of its requirements. */
    const uint32_t last = record->dma_buf.plane_count - 1;
    const uint64_t end = record->dma_buf.offsets[last] +
                         (uint64_t)record->dma_buf.pitches[last] * xh_vk_plane_size_of(record, last).rows;
    if (result == XH_OK && request->requirements.size < end)
        request->supplied_size = xh_max(size, end);
    return result;
}

static xh_result read_modifier(xh_allocator *allocator, const xh_vk_modifiers *chosen, VkImage image,
                               xh_dma_buf_facts *layout)
{
    const xh_vk_external *vk = xh_vk_external_of(allocator);
    VkImageDrmFormatModifierPropertiesEXT taken = {.sType = VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_PROPERTIES_EXT};
    const VkResult result = vk->GetImageDrmFormatModifierPropertiesEXT(xh_vk(allocator)->device, image, &taken);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "vkGetImageDrmFormatModifierPropertiesEXT");
    /* Asahi's queries allow a compressed modifier for some usages for which it then finds no layout. */
    if (taken.drmFormatModifier == XH_MODIFIER_INVALID)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "the driver could use none of picture.modifiers with this usage");
    const VkDrmFormatModifierPropertiesEXT *modifier = xh_vk_find_modifier(chosen, taken.drmFormatModifier);
    if (modifier == NULL)
        return XH_FAIL(XH_ERROR_DRIVER, "the driver took modifier 0x%" PRIx64 ", which was not offered",
                       taken.drmFormatModifier);
    *layout = (xh_dma_buf_facts){layout->fourcc, modifier->drmFormatModifierPlaneCount, taken.drmFormatModifier};
    return XH_OK;
}

static xh_result prepare_from_list(xh_allocator *allocator, xh_share_record *record, const xh_vk_modifiers *chosen,
                                   xh_vk_recipe *recipe, xh_request *request)
{
    xh_result result = xh_vk_follow_record(allocator, record, recipe, request);
    if (result != XH_OK)
        return result;
    uint64_t values[XH_VK_MAX_MODIFIERS];
    for (uint32_t i = 0; i < chosen->count; i++)
        values[i] = chosen->items[i].drmFormatModifier;
    const VkImageDrmFormatModifierListCreateInfoEXT list = {
        VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_LIST_CREATE_INFO_EXT, &recipe->image_external, chosen->count,
        values};
    recipe->image.pNext = &list;
    result = xh_prepare(allocator, request);
    recipe->image.pNext = &recipe->image_external;
    if (result != XH_OK)
        return result;
    result = read_modifier(allocator, chosen, XH_VK_HANDLE(VkImage, request->resource), &record->dma_buf);
    if (result == XH_OK)
        return adopt_planes(allocator, request, &record->dma_buf);
    xh_abandon(allocator, request);
    return result;
}

static xh_result create(xh_allocator *allocator, xh_share_record *record, const uint64_t *modifiers,
                        uint32_t modifier_count, const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_vk_modifiers chosen;
    xh_result result = choose_modifiers(allocator, record, modifiers, modifier_count, &chosen);
    if (result != XH_OK)
        return result;
    record->dma_buf.modifier = chosen.items[0].drmFormatModifier;
    record->dma_buf.plane_count = chosen.items[0].drmFormatModifierPlaneCount;
    const bool is_linear = chosen.count == 1 && record->dma_buf.modifier == XH_MODIFIER_LINEAR;
    xh_vk_recipe recipe;
    xh_request request;
    if (is_linear)
        result = prepare_linear(allocator, record, &recipe, &request);
    /* A driver may insist on a linear layout of its own. */
    if (!is_linear || result == XH_ERROR_UNSUPPORTED_FORMAT)
        result = prepare_from_list(allocator, record, &chosen, &recipe, &request);
    xh_vk_transfer transfer = {.export_types = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT, .record = record};
    return result == XH_OK ? xh_vk_place_external(allocator, &transfer, &request, desc, allocation) : result;
}

const xh_dma_buf_backend xh_vk_dma_bufs = {
    .check = xh_vk_check_dma_bufs,
    .fourcc_of = xh_vk_fourcc_of,
    .complete = xh_vk_complete_picture,
    .list = xh_vk_list_dma_buf_formats,
    .create = create,
    .import = xh_vk_import_picture,
};
