/* A 4K texture shared between two Vulkan devices, by crossheap and by the same driver calls written out. */
#include "commands.h"
#include "compare.h"

#define OPAQUE_MEMORY VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define OPAQUE_SEMAPHORE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT
#define RESTING_LAYOUT VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL

enum {
    WIDTH = 3840,
    HEIGHT = 2160,
    HANDOVERS = 16, /* back and forth, before both queues are waited for */
};

typedef struct raw_texture {
    VkImage image;
    VkDeviceMemory memory;
} raw_texture;

typedef struct party {
    const vulkan_device *device;
    our_queue ours;
    xh_allocation *texture;
    xh_fence *fence;
    recorder recorder;
    raw_texture raw;
    VkSemaphore semaphore; /* null where the driver cannot share one */
} party;

typedef struct scene {
    party parties[2];
    uint32_t memory_type;
    uint64_t our_value;
    uint64_t raw_value;
} scene;

static void our_import(void *context)
{
    const scene *on = context;
    xh_share_record record;
    xh_allocation *view;
    check_xh(xh_export(on->parties[0].texture, &record));
    check_xh(xh_import(on->parties[1].ours.allocator, &record, NULL, &view));
    xh_close_record(&record);
    xh_free(view);
}

static void our_share(void *context)
{
    const scene *on = context;
    xh_allocation *view;
    check_xh(xh_share(on->parties[0].texture, on->parties[1].ours.allocator, &view));
    xh_free(view);
}

/* `memory_next` exports or imports. */
static raw_texture create_raw_texture(const scene *on, const vulkan_device *device, const void *memory_next)
{
    const VkExternalMemoryImageCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, NULL,
                                                      OPAQUE_MEMORY};
    const VkImageCreateInfo image = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                     .pNext = &external,
                                     .imageType = VK_IMAGE_TYPE_2D,
                                     .format = VK_FORMAT_R8G8B8A8_UNORM,
                                     .extent = {WIDTH, HEIGHT, 1},
                                     .mipLevels = 1,
                                     .arrayLayers = 1,
                                     .samples = VK_SAMPLE_COUNT_1_BIT,
                                     .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                              VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    raw_texture texture;
    check_vk(device->vk.vkCreateImage(device->device, &image, NULL, &texture.image));
    VkMemoryRequirements requirements;
    device->vk.vkGetImageMemoryRequirements(device->device, texture.image, &requirements);
    const VkMemoryDedicatedAllocateInfo dedicated = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, memory_next,
                                                     texture.image};
    const VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &dedicated, requirements.size,
                                         on->memory_type};
    check_vk(device->vk.vkAllocateMemory(device->device, &memory, NULL, &texture.memory));
    check_vk(device->vk.vkBindImageMemory(device->device, texture.image, texture.memory, 0));
    return texture;
}

static void destroy_raw_texture(const vulkan_device *device, raw_texture texture)
{
    device->vk.vkDestroyImage(device->device, texture.image, NULL);
    device->vk.vkFreeMemory(device->device, texture.memory, NULL);
}

static raw_texture import_raw_texture(const scene *on)
{
    const party *from = &on->parties[0];
    const VkMemoryGetFdInfoKHR export = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, from->raw.memory,
                                         OPAQUE_MEMORY};
    VkImportMemoryFdInfoKHR import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL, OPAQUE_MEMORY};
    check_vk(from->device->vk.vkGetMemoryFdKHR(from->device->device, &export, &import.fd));
    return create_raw_texture(on, on->parties[1].device, &import);
}

static void raw_import(void *context)
{
    const scene *on = context;
    destroy_raw_texture(on->parties[1].device, import_raw_texture(on));
}

static void wait_for_both(const scene *on)
{
    for (const party *self = on->parties; self < on->parties + 2; self++)
        check_vk(self->device->vk.vkQueueWaitIdle(self->device->graphics.queue));
}

static void our_handovers(void *context)
{
    scene *on = context;
    for (size_t i = 0; i < HANDOVERS; i++) {
        const party *from = &on->parties[i % 2], *to = &on->parties[1 - i % 2];
        const xh_handover_item given = {from->texture, on->our_value ? XH_STATE_READ : XH_STATE_UNDEFINED};
        const xh_handover_item taken = {to->texture, XH_STATE_READ};
        on->our_value++;
        check_xh(xh_release(from->ours.queue, &(xh_handover_desc){&given, 1, from->fence, on->our_value}));
        check_xh(xh_acquire(to->ours.queue, &(xh_handover_desc){&taken, 1, to->fence, on->our_value}));
    }
    wait_for_both(on);
    check_xh(xh_wait_fence(on->parties[0].fence, on->our_value, 0));
}

static void raw_release(party *self, uint64_t value)
{
    VkImageMemoryBarrier barrier =
        image_barrier(self->raw.image, value > 1 ? RESTING_LAYOUT : VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    barrier.srcQueueFamilyIndex = self->device->graphics.family;
    barrier.dstQueueFamilyIndex = VK_QUEUE_FAMILY_EXTERNAL;
    record_barriers(self->device, begin_commands(&self->recorder), &barrier, 1);
    if (!self->semaphore) {
        submit_commands(&self->recorder, (VkSubmitInfo){0}, self->recorder.fence);
        wait_for_fence(self->device, self->recorder.fence);
        return;
    }
    const VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                  .signalSemaphoreValueCount = 1,
                                                  .pSignalSemaphoreValues = &value};
    const VkSubmitInfo submit = {.pNext = &values, .signalSemaphoreCount = 1, .pSignalSemaphores = &self->semaphore};
    submit_commands(&self->recorder, submit, VK_NULL_HANDLE);
}

static void raw_acquire(party *self, uint64_t value)
{
    VkImageMemoryBarrier barrier = image_barrier(self->raw.image, VK_IMAGE_LAYOUT_GENERAL, RESTING_LAYOUT);
    barrier.srcQueueFamilyIndex = VK_QUEUE_FAMILY_EXTERNAL;
    barrier.dstQueueFamilyIndex = self->device->graphics.family;
    record_barriers(self->device, begin_commands(&self->recorder), &barrier, 1);
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                  .waitSemaphoreValueCount = 1,
                                                  .pWaitSemaphoreValues = &value};
    const VkSubmitInfo waiting = {
        .pNext = &values, .waitSemaphoreCount = 1, .pWaitSemaphores = &self->semaphore, .pWaitDstStageMask = &stages};
    submit_commands(&self->recorder, self->semaphore ? waiting : (VkSubmitInfo){0}, VK_NULL_HANDLE);
}

static void raw_handovers(void *context)
{
    scene *on = context;
    for (size_t i = 0; i < HANDOVERS; i++) {
        raw_release(&on->parties[i % 2], ++on->raw_value);
        raw_acquire(&on->parties[1 - i % 2], on->raw_value);
    }
    wait_for_both(on);
    reset_recorder(&on->parties[0].recorder);
    reset_recorder(&on->parties[1].recorder);
}

static void share_semaphore(party *from, party *to)
{
    const VkExportSemaphoreCreateInfo exportable = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL,
                                                    OPAQUE_SEMAPHORE};
    VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, &exportable,
                                          VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline};
    check_vk(from->device->vk.vkCreateSemaphore(from->device->device, &info, NULL, &from->semaphore));
    timeline.pNext = NULL;
    check_vk(to->device->vk.vkCreateSemaphore(to->device->device, &info, NULL, &to->semaphore));

    const VkSemaphoreGetFdInfoKHR export = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL, from->semaphore,
                                            OPAQUE_SEMAPHORE};
    VkImportSemaphoreFdInfoKHR import = {.sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
                                         .semaphore = to->semaphore,
                                         .handleType = OPAQUE_SEMAPHORE};
    check_vk(from->device->vk.vkGetSemaphoreFdKHR(from->device->device, &export, &import.fd));
    check_vk(to->device->vk.vkImportSemaphoreFdKHR(to->device->device, &import));
}

static void connect_parties(scene *on)
{
    party *first = &on->parties[0], *second = &on->parties[1];
    const xh_texture_desc texture = {.width = WIDTH, .height = HEIGHT, .format = XH_FORMAT_RGBA8_UNORM};
    check_xh(xh_create_texture_pair(first->ours.allocator, second->ours.allocator, &texture, NULL, &first->texture,
                                    &second->texture));
    check_xh(xh_create_fence_pair(first->ours.allocator, second->ours.allocator, NULL, &first->fence, &second->fence));

    const VkExportMemoryAllocateInfo exportable = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL, OPAQUE_MEMORY};
    on->memory_type = xh_get_info(first->texture).memory_type;
    first->raw = create_raw_texture(on, first->device, &exportable);
    second->raw = import_raw_texture(on);
    if (xh_is_gpu_fence(first->fence))
        share_semaphore(first, second);
}

static party open_party(const vulkan_device *device)
{
    return (party){.device = device, .ours = open_our_queue(device), .recorder = open_recorder(device)};
}

static void close_party(party *self)
{
    self->device->vk.vkDestroySemaphore(self->device->device, self->semaphore, NULL);
    destroy_raw_texture(self->device, self->raw);
    close_recorder(&self->recorder);
    xh_destroy_fence(self->fence);
    xh_free(self->texture);
    close_our_queue(&self->ours);
}

static void run_case(const bench *run, scene *on, const char *name, timed_call *const calls[ROLES], uint32_t repeats)
{
    row result = {.peer = "driver", .least_ratio = 1 / 1.1};
    if (!begin_case(run, &result.name, "%s", name))
        return;
    compare_calls(run, calls, on, &result);
    result.unit = "us";
    result.ours /= 1000.0 * repeats;
    result.theirs = result.driver /= 1000.0 * repeats;
    if (repeats == HANDOVERS)
        add_note(&result, "the %s waits", on->parties[0].semaphore ? "GPU" : "CPU");
    print_row(run, &result);
}

void bench_share(const bench *run)
{
    vulkan_device *second = vulkan_open(NULL);
    if (!second)
        fail("no second Vulkan device");
    scene on = {.parties = {open_party(run->device), open_party(second)}};
    connect_parties(&on);
    run_case(run, &on, "export and import", (timed_call *const[ROLES]){NULL, our_import, raw_import}, 1);
    run_case(run, &on, "xh_share", (timed_call *const[ROLES]){NULL, our_share, raw_import}, 1);
    run_case(run, &on, "hand-over", (timed_call *const[ROLES]){NULL, our_handovers, raw_handovers}, HANDOVERS);
    close_party(&on.parties[1]);
    close_party(&on.parties[0]);
    vulkan_close(second);
}
