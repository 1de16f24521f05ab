/* The barriers that move a resource to and from another side. */
#include "vulkan/handover.h"

#include "common/pool/label.h"
#include "common/util/error.h"
#include "vulkan/external.h"
#include "vulkan/keyed_mutex.h"
#include "vulkan/queue.h"

static bool is_outside(uint32_t family)
{
    return family == VK_QUEUE_FAMILY_EXTERNAL || family == VK_QUEUE_FAMILY_FOREIGN_EXT;
}

/* VK_QUEUE_FAMILY_EXTERNAL stands only for the same device and driver. */
static uint32_t other_sides_family(const xh_allocation *allocation)
{
    const bool is_foreign = xh_shared_memory_of(allocation)->is_foreign &&
                            xh_vk(xh_allocator_of(allocation))->features.queue_family_foreign;
    return is_foreign ? VK_QUEUE_FAMILY_FOREIGN_EXT : VK_QUEUE_FAMILY_EXTERNAL;
}

static xh_result check_other_side(const xh_allocation *allocation)
{
    const xh_shared_memory *shared = xh_shared_memory_of(allocation);
    if (!shared->is_foreign || other_sides_family(allocation) == VK_QUEUE_FAMILY_FOREIGN_EXT)
        return XH_OK;
    const xh_device_id own = xh_get_device_id(xh_allocator_of(allocation));
    if (xh_is_same_device(&shared->record.device, &own))
        return XH_OK;
    return XH_FAIL(XH_ERROR_UNSUPPORTED,
                   "%s is a dma-buf that may come from another device: enable VK_EXT_queue_family_foreign, or "
                   "name this device in record.device",
                   xh_label_of(allocation));
}

/* One barrier over a whole resource. Neither side's work is known, so it orders all against all. */
static void record_step(VkCommandBuffer commands, const xh_allocation *allocation, uint32_t from_family,
                        uint32_t to_family, VkImageLayout from, VkImageLayout to)
{
    const bool is_transfer = from_family != to_family;
    const VkBufferMemoryBarrier buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
        .srcAccessMask = is_transfer && is_outside(from_family) ? 0 : VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask =
            is_transfer && is_outside(to_family) ? 0 : VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .srcQueueFamilyIndex = from_family,
        .dstQueueFamilyIndex = to_family,
        .buffer = XH_VK_HANDLE(VkBuffer, allocation->resource),
        .size = VK_WHOLE_SIZE,
    };
    const bool is_image = allocation->kind == XH_KIND_TEXTURE;
    const VkImageMemoryBarrier image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = buffer.srcAccessMask,
        .dstAccessMask = buffer.dstAccessMask,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = from_family,
        .dstQueueFamilyIndex = to_family,
        .image = XH_VK_HANDLE(VkImage, allocation->resource),
        .subresourceRange = {is_image ? xh_vk_aspects_of(allocation) : 0, 0, VK_REMAINING_MIP_LEVELS, 0,
                             VK_REMAINING_ARRAY_LAYERS},
    };
    xh_vk_external_of(xh_allocator_of(allocation))
        ->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                             NULL, !is_image, &buffer, is_image, &image);
}

/* With synchronization2 the validation layer skips a barrier that keeps the layout, as the acquire does, and would go
 * on taking a new image for undefined. It trusts the old layout of a barrier that names the external family. So the
 * first transition names that on both sides, which transfers nothing. Gives the layout that the image is then in. */
static VkImageLayout show_layout_to_layer(VkCommandBuffer commands, const xh_allocation *image, VkImageLayout wanted)
{
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    const bool is_copy_source = (image->shape.texture.native_usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) != 0;
    const VkImageLayout other = is_copy_source ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : wanted;
    if (!xh_vk(xh_allocator_of(image))->features.synchronization2 || other == general ||
        xh_exchange_u32(&xh_shared_memory_of(image)->was_acquired, 1) != 0)
        return general;
    record_step(commands, image, VK_QUEUE_FAMILY_EXTERNAL, VK_QUEUE_FAMILY_EXTERNAL, general, other);
    return other;
}

void xh_vk_record_handover(VkCommandBuffer commands, uint32_t family, const xh_allocation *allocation,
                           VkImageLayout layout, xh_handover direction)
{
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    const uint32_t none = VK_QUEUE_FAMILY_IGNORED;
    const uint32_t own = xh_shared_memory_of(allocation)->record.vulkan.queue_families != 0 ? none : family;
    const bool is_image = allocation->kind == XH_KIND_TEXTURE;
    if (direction == XH_HANDOVER_RELEASE) {
        /* A transition within a release may be left to the acquire, and the other side does not know of it. */
        if (is_image && layout != general)
            record_step(commands, allocation, none, none, layout, general);
        record_step(commands, allocation, own, other_sides_family(allocation), general, general);
        return;
    }
    /* The two halves of a transfer must name the same layouts, so the transition follows on its own. */
    record_step(commands, allocation, other_sides_family(allocation), own, general, general);
    const VkImageLayout current = is_image ? show_layout_to_layer(commands, allocation, layout) : layout;
    if (current != layout)
        record_step(commands, allocation, none, none, current, layout);
}

static xh_result record_checked(VkCommandBuffer commands, uint32_t family, const xh_allocation *allocation,
                                VkImageLayout layout, xh_handover direction)
{
    xh_result result = xh_check_shared(allocation, "hand over");
    if (result != XH_OK)
        return result;
    if (!xh_belongs_to(allocation, XH_API_VULKAN))
        return XH_ERROR_INVALID_ARGUMENT;
    if (commands == VK_NULL_HANDLE)
        return XH_FAIL_NULL("commands");
    if (allocation->kind == XH_KIND_MEMORY)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocation is bare memory: record the barriers of what it holds");
    if (family >= xh_vk_external_of(xh_allocator_of(allocation))->family_count)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "queue_family is %" PRIu32 ", which the device lacks", family);
    if (allocation->kind == XH_KIND_TEXTURE && direction == XH_HANDOVER_ACQUIRE &&
        (layout == VK_IMAGE_LAYOUT_UNDEFINED || layout == VK_IMAGE_LAYOUT_PREINITIALIZED))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "layout is one in which no barrier can leave an image");
    result = check_other_side(allocation);
    if (result == XH_OK)
        result = xh_begin_callers_handover(allocation);
    if (result == XH_OK)
        xh_vk_record_handover(commands, family, allocation, layout, direction);
    return result;
}

xh_result xh_vk_record_release(VkCommandBuffer commands, uint32_t queue_family, const xh_allocation *allocation,
                               VkImageLayout layout)
{
    return record_checked(commands, queue_family, allocation, layout, XH_HANDOVER_RELEASE);
}

xh_result xh_vk_record_acquire(VkCommandBuffer commands, uint32_t queue_family, const xh_allocation *allocation,
                               VkImageLayout layout)
{
    return record_checked(commands, queue_family, allocation, layout, XH_HANDOVER_ACQUIRE);
}

static void record_item(xh_commands *commands, const xh_handover_item *item, xh_handover direction)
{
    xh_vk_record_handover(commands->native, commands->queue->family, item->allocation,
                          xh_vk_layout(xh_handover_state(commands->queue, item, direction)), direction);
}

xh_result xh_vk_hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket)
{
    xh_result result = XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < handover->item_count; i++)
        result = check_other_side(handover->items[i].allocation);
    xh_vk_keyed_mutexes *mutexes = NULL;
    if (result == XH_OK)
        result = xh_vk_list_keyed_mutexes(handover, direction, &mutexes);
    if (result == XH_OK)
        result = xh_submit_handover(queue, handover, direction, record_item, true, ticket);
    xh_vk_free_keyed_mutexes(handover, mutexes);
    return result;
}
