#include "vulkan/queue.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/loader.h"

#define MAX_FAMILIES 32

/* The CPU always waits on a fence, so tickets work the same with timeline semaphores and without. */
typedef struct vk_commands {
    xh_commands common;
    VkCommandPool pool;
    VkCommandBuffer buffer;
    VkFence fence;
    bool was_submitted;
} vk_commands;

static xh_result ready_fence(const xh_vk_queue *queue, vk_commands *commands)
{
    if (commands->fence == VK_NULL_HANDLE) {
        const VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        VkFence fence = VK_NULL_HANDLE;
        const VkResult result = queue->vk.CreateFence(queue->device, &info, queue->callbacks, &fence);
        commands->fence = result == VK_SUCCESS ? fence : VK_NULL_HANDLE;
        return xh_vk_check(result, "vkCreateFence");
    }
    if (!commands->was_submitted)
        return XH_OK;
    commands->was_submitted = false;
    return xh_vk_check(queue->vk.ResetFences(queue->device, 1, &commands->fence), "vkResetFences");
}

static xh_result ready_buffer(const xh_vk_queue *queue, vk_commands *commands)
{
    if (commands->pool != VK_NULL_HANDLE)
        return xh_vk_check(queue->vk.ResetCommandPool(queue->device, commands->pool, 0), "vkResetCommandPool");
    const VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                               .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                               .queueFamilyIndex = queue->common.family};
    VkCommandPool pool = VK_NULL_HANDLE;
    const VkResult result = queue->vk.CreateCommandPool(queue->device, &pool_info, queue->callbacks, &pool);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "vkCreateCommandPool");
    commands->pool = pool;
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    return xh_vk_check(queue->vk.AllocateCommandBuffers(queue->device, &info, &commands->buffer),
                       "vkAllocateCommandBuffers");
}

static xh_result begin(xh_commands *common)
{
    if (common->is_borrowed)
        return XH_OK;
    vk_commands *commands = (vk_commands *)common;
    const xh_vk_queue *queue = xh_vk_queue_of(common);
    xh_result result = ready_fence(queue, commands);
    if (result != XH_OK || !common->is_recorded)
        return result;
    result = ready_buffer(queue, commands);
    if (result != XH_OK)
        return result;
    common->native = commands->buffer;
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return xh_vk_check(queue->vk.BeginCommandBuffer(commands->buffer, &info), "vkBeginCommandBuffer");
}

static xh_result end(xh_commands *commands)
{
    return xh_vk_check(xh_vk_queue_of(commands)->vk.EndCommandBuffer(commands->native), "vkEndCommandBuffer");
}

static void destroy_commands(xh_commands *common)
{
    const vk_commands *commands = (vk_commands *)common;
    const xh_vk_queue *queue = xh_vk_queue_of(common);
    if (commands->pool != VK_NULL_HANDLE)
        queue->vk.DestroyCommandPool(queue->device, commands->pool, queue->callbacks);
    if (commands->fence != VK_NULL_HANDLE)
        queue->vk.DestroyFence(queue->device, commands->fence, queue->callbacks);
}

typedef struct semaphore_list {
    VkSemaphore handles[2]; /* the submit's, and the queue's own */
    uint64_t values[2];
    uint32_t count;
} semaphore_list;

static void add_semaphore(semaphore_list *list, xh_sync_point point)
{
    if (point.handle != 0) {
        list->handles[list->count] = XH_VK_HANDLE(VkSemaphore, point.handle);
        list->values[list->count++] = point.value;
    }
}

static bool sync_point(xh_queue *queue, uint64_t value, xh_sync_point *point)
{
    *point = (xh_sync_point){XH_VK_INTEGER(((xh_vk_queue *)queue)->timeline), value};
    return point->handle != 0;
}

static xh_result submit_commands(xh_commands *common, const xh_submit *submit)
{
    vk_commands *commands = (vk_commands *)common;
    const xh_vk_queue *queue = xh_vk_queue_of(common);
    semaphore_list waits = {0};
    semaphore_list signals = {0};
    add_semaphore(&waits, submit->wait);
    add_semaphore(&signals, submit->signal);
    add_semaphore(&signals, (xh_sync_point){XH_VK_INTEGER(queue->timeline), common->value});
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                  .pNext = submit->native_chain,
                                                  .waitSemaphoreValueCount = waits.count,
                                                  .pWaitSemaphoreValues = waits.values,
                                                  .signalSemaphoreValueCount = signals.count,
                                                  .pSignalSemaphoreValues = signals.values};
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .pNext = queue->timeline != VK_NULL_HANDLE ? &values : submit->native_chain,
                               .waitSemaphoreCount = waits.count,
                               .pWaitSemaphores = waits.handles,
                               .pWaitDstStageMask = &stages,
                               .commandBufferCount = common->is_recorded ? 1 : 0,
                               .pCommandBuffers = &commands->buffer,
                               .signalSemaphoreCount = signals.count,
                               .pSignalSemaphores = signals.handles};
    commands->was_submitted = true;
    return xh_vk_check(queue->vk.QueueSubmit(queue->queue, 1, &info, commands->fence), "vkQueueSubmit");
}

static xh_result wait_for_commands(xh_commands *commands, uint64_t timeout_ns)
{
    const xh_vk_queue *queue = xh_vk_queue_of(commands);
    const VkResult result =
        queue->vk.WaitForFences(queue->device, 1, &((vk_commands *)commands)->fence, VK_TRUE, timeout_ns);
    return result == VK_TIMEOUT ? XH_ERROR_TIMEOUT : xh_vk_check(result, "vkWaitForFences");
}

static void destroy(xh_queue *common)
{
    const xh_vk_queue *queue = (xh_vk_queue *)common;
    if (queue->timeline == VK_NULL_HANDLE)
        return;
    /* Mesa's emulated timelines are still written to for a moment after the fence of the same submit is signalled. */
    const uint64_t value = xh_load_u64(&common->submitted);
    const VkSemaphoreWaitInfo last = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                      .semaphoreCount = 1,
                                      .pSemaphores = &queue->timeline,
                                      .pValues = &value};
    if (queue->vk.WaitSemaphores != NULL && value != 0 && xh_load_u32(&common->is_lost) == 0)
        (void)queue->vk.WaitSemaphores(queue->device, &last, XH_WAIT_FOREVER);
    queue->vk.DestroySemaphore(queue->device, queue->timeline, queue->callbacks);
}

static const xh_queue_backend backend = {
    .commands_size = sizeof(vk_commands),
    .begin = begin,
    .end = end,
    .destroy_commands = destroy_commands,
    .submit = submit_commands,
    .wait = wait_for_commands,
    .sync_point = sync_point,
    .check_copy = xh_vk_check_copy,
    .barriers = xh_vk_record_barriers,
    .copy_bytes = xh_vk_copy_bytes,
    .copy_texels = xh_vk_copy_texels,
    .copy_region = xh_vk_copy_region,
    .copy_texture = xh_vk_copy_texture,
    .destroy = destroy,
};

#define LOAD(name) queue->vk.name = XH_VK_LOAD(&required, DEVICE, name, VK_API_VERSION_1_0);

static xh_result load_functions(const xh_vk_allocator *allocator, xh_vk_queue *queue)
{
    xh_vk_loader required = {.allocator = allocator};
    xh_vk_loader optional = {.allocator = allocator};
    XH_VK_QUEUE_FUNCTIONS(LOAD)
    if (allocator->features.synchronization2)
        queue->vk.CmdPipelineBarrier2 = XH_VK_LOAD(&optional, DEVICE, CmdPipelineBarrier2, VK_API_VERSION_1_3);
    if (allocator->features.timeline_semaphore)
        queue->vk.WaitSemaphores = XH_VK_LOAD(&optional, DEVICE, WaitSemaphores, VK_API_VERSION_1_2);
    return xh_vk_check_loaded(&required);
}

static xh_result describe_family(const xh_vk_allocator *allocator, uint32_t family, xh_queue *queue)
{
    xh_vk_loader loader = {.allocator = allocator};
    const PFN_vkGetPhysicalDeviceQueueFamilyProperties get_families =
        XH_VK_LOAD(&loader, INSTANCE, GetPhysicalDeviceQueueFamilyProperties, VK_API_VERSION_1_0);
    if (get_families == NULL)
        return xh_vk_check_loaded(&loader);
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = 0;
    get_families(allocator->physical_device, &count, NULL);
    count = (uint32_t)xh_min(count, MAX_FAMILIES);
    get_families(allocator->physical_device, &count, families);
    if (family >= count)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "family is %" PRIu32 ", but the device has %" PRIu32, family, count);
    const VkQueueFamilyProperties *found = &families[family];
    if ((found->queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)) == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "family %" PRIu32 " cannot copy", family);
    queue->family = family;
    queue->is_graphics = (found->queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
    queue->states = XH_ALL_STATES;
    queue->row_alignment = 1;
    /* 16 is a multiple of every block's bytes, and of the 4 that depth and transfer queues ask for. */
    queue->offset_alignment = (uint32_t)xh_max(allocator->limits.optimalBufferCopyOffsetAlignment, 16);
    queue->granularity[0] = found->minImageTransferGranularity.width;
    queue->granularity[1] = found->minImageTransferGranularity.height;
    queue->granularity[2] = found->minImageTransferGranularity.depth;
    queue->copies_part_of_depth = true;
    queue->copies_planes = true;
    return XH_OK;
}

static xh_result create_timeline(xh_vk_queue *queue)
{
    const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    VkSemaphore semaphore = VK_NULL_HANDLE;
    const VkResult result = queue->vk.CreateSemaphore(queue->device, &info, queue->callbacks, &semaphore);
    queue->timeline = result == VK_SUCCESS ? semaphore : VK_NULL_HANDLE;
    return xh_vk_check(result, "vkCreateSemaphore");
}

xh_result xh_vk_create_queue(xh_allocator *allocator, const xh_vk_queue_desc *desc, xh_queue **queue)
{
    xh_result result = xh_begin_queue_call(allocator, XH_API_VULKAN, queue);
    if (result != XH_OK)
        return result;
    if (desc == NULL || desc->queue == VK_NULL_HANDLE)
        return XH_FAIL_NULL(desc == NULL ? "desc" : "desc.queue");
    xh_queue *common = NULL;
    result = xh_new_queue(allocator, &backend, &desc->settings, sizeof(xh_vk_queue), &common);
    if (result != XH_OK)
        return result;
    const xh_vk_allocator *owner = xh_vk(allocator);
    xh_vk_queue *created = (xh_vk_queue *)common;
    created->device = owner->device;
    created->queue = desc->queue;
    common->needs_lock = true;
    created->callbacks = owner->callbacks;
    result = load_functions(owner, created);
    if (result == XH_OK)
        result = describe_family(owner, desc->family, common);
    if (result == XH_OK && owner->features.timeline_semaphore)
        result = create_timeline(created);
    if (result == XH_OK)
        *queue = common;
    else
        xh_destroy_queue(common);
    return result;
}

VkSemaphore xh_vk_queue_semaphore(const xh_queue *queue)
{
    return queue != NULL && queue->backend == &backend ? ((const xh_vk_queue *)queue)->timeline : VK_NULL_HANDLE;
}

xh_command_list xh_vk_command_list(VkCommandBuffer commands)
{
    return (xh_command_list){XH_API_VULKAN, commands};
}
