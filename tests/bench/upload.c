/* 1 GiB of textures, from the first call until the GPU has finished. All sides fill the same textures. */
#include "commands.h"
#include "side.h"
#include "workers.h"

#include <stdlib.h>
#include <string.h>

#define SOURCE_BYTES (256 * MIB) /* more than a CPU's caches hold */
#define STAGING_BYTES (64 * MIB)
#define LARGEST (4 * MIB)

enum {
    TURNS = 5,
    SAMPLES = 16, /* textures that are read back after each turn */
};

typedef struct picture {
    xh_allocation *texture;
    VkImage image;
    uint32_t width;
    uint32_t height;
    size_t size;
    size_t start; /* the sum of the sizes before it */
} picture;

typedef struct scene {
    const bench *run;
    our_queue ours;
    xh_uploader *uploader;
    side *theirs;
    recorder recorder;
    worker_pool *workers;
    uint32_t threads;
    xh_allocation *staging; /* for the device's copies alone */
    xh_allocation *readback;
    uint8_t *source;
    size_t shift; /* into the source. It changes with each turn, so that no side passes on another's pixels */
    picture *pictures;
    size_t count;
    size_t bytes;
    VkImageMemoryBarrier *barriers;
} scene;

typedef enum method {
    VMA_ONE_SUBMIT,
    VMA_BATCHES,
    OURS_ALONE,
    OURS_THREADED,
    DEVICE_ALONE,
    METHODS,
} method;

static const uint8_t *pixels_of(const scene *on, const picture *item)
{
    return on->source + (item->start + on->shift) % (SOURCE_BYTES - LARGEST);
}

static void upload_share(scene *on, size_t first, size_t stride)
{
    const xh_texture_transfer transfer = {.before = XH_STATE_UNDEFINED, .after = XH_STATE_READ};
    for (const picture *item = on->pictures + first; item < on->pictures + on->count; item += stride)
        check_xh(xh_upload_texture(on->uploader, item->texture, &transfer, pixels_of(on, item), item->size));
}

static void upload_on_thread(void *context, uint32_t thread)
{
    upload_share(context, thread, ((scene *)context)->threads);
}

static double upload_ours(scene *on, bool threaded)
{
    const double start = seconds_now();
    if (threaded)
        run_workers(on->workers, upload_on_thread, on);
    else
        upload_share(on, 0, 1);
    xh_ticket ticket;
    check_xh(xh_submit_uploads(on->uploader, &ticket));
    check_xh(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    return seconds_now() - start;
}

/* One barrier call for all the pictures. */
static void transition(scene *on, VkCommandBuffer commands, size_t first, size_t end, VkImageLayout from,
                       VkImageLayout to)
{
    for (size_t i = first; i < end; i++)
        on->barriers[i - first] = image_barrier(on->pictures[i].image, from, to);
    record_barriers(on->run->device, commands, on->barriers, end - first);
}

static VkBufferImageCopy whole_picture(const picture *item, uint64_t offset)
{
    return (VkBufferImageCopy){.bufferOffset = offset,
                               .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                               .imageExtent = {item->width, item->height, 1}};
}

static void record_copy(const scene *on, VkCommandBuffer commands, VkBuffer from, uint64_t offset, const picture *item)
{
    const VkBufferImageCopy region = whole_picture(item, offset);
    on->run->device->vk.vkCmdCopyBufferToImage(commands, from, item->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1,
                                               &region);
}

static VkCommandBuffer begin_copies(scene *on, size_t first, size_t end)
{
    VkCommandBuffer commands = begin_commands(&on->recorder);
    transition(on, commands, first, end, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    return commands;
}

static void end_copies(scene *on, VkCommandBuffer commands, size_t first, size_t end)
{
    transition(on, commands, first, end, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
               VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
}

/* Only the submit and the wait are timed. */
static double copy_alone(scene *on)
{
    VkCommandBuffer commands = begin_copies(on, 0, on->count);
    for (const picture *item = on->pictures; item < on->pictures + on->count; item++)
        record_copy(on, commands, xh_vk_buffer(on->staging), item->start % (STAGING_BYTES - LARGEST), item);
    end_copies(on, commands, 0, on->count);
    const double start = seconds_now();
    submit_commands(&on->recorder, (VkSubmitInfo){0}, on->recorder.fence);
    wait_for_fence(on->run->device, on->recorder.fence);
    const double seconds = seconds_now() - start;
    reset_recorder(&on->recorder);
    return seconds;
}

#if BENCH_VMA
static void upload_their_batch(scene *on, slot *stagings, size_t first, size_t end)
{
    VmaAllocator allocator = their_allocator(on->theirs);
    const VmaAllocationCreateInfo mapped = {.usage = VMA_MEMORY_USAGE_AUTO,
                                            .flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
                                                     VMA_ALLOCATION_CREATE_MAPPED_BIT};
    VkCommandBuffer commands = begin_copies(on, first, end);
    for (size_t i = first; i < end; i++) {
        const picture *item = &on->pictures[i];
        const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                           .size = item->size,
                                           .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
        VmaAllocation allocation;
        VmaAllocationInfo info;
        check_vk(vmaCreateBuffer(allocator, &buffer, &mapped, &stagings[i].buffer, &allocation, &info));
        memcpy(info.pMappedData, pixels_of(on, item), item->size);
        check_vk(vmaFlushAllocation(allocator, allocation, 0, VK_WHOLE_SIZE));
        record_copy(on, commands, stagings[i].buffer, 0, item);
        stagings[i].allocation = allocation;
    }
    end_copies(on, commands, first, end);
    finish_commands(&on->recorder);
    for (size_t i = first; i < end; i++)
        vmaDestroyBuffer(allocator, stagings[i].buffer, stagings[i].allocation);
}

static double upload_theirs(scene *on, uint64_t batch_bytes)
{
    slot *stagings = allocate_array(on->count, sizeof *stagings);
    const double start = seconds_now();
    for (size_t first = 0, end = 0; first < on->count; first = end) {
        while (end < on->count && on->pictures[end].start - on->pictures[first].start < batch_bytes)
            end++;
        upload_their_batch(on, stagings, first, end);
    }
    const double seconds = seconds_now() - start;
    free(stagings);
    return seconds;
}
#else
static double upload_theirs(scene *on, uint64_t batch_bytes)
{
    (void)on, (void)batch_bytes;
    return ABSENT;
}
#endif

static void verify_picture(scene *on, size_t index)
{
    const picture *item = &on->pictures[index];
    const struct VolkDeviceTable *vk = &on->run->device->vk;
    const VkImageLayout resting = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                        source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    const VkBufferImageCopy region = whole_picture(item, 0);
    const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_HOST_READ_BIT};
    VkCommandBuffer commands = begin_commands(&on->recorder);
    transition(on, commands, index, index + 1, resting, source);
    vk->vkCmdCopyImageToBuffer(commands, item->image, source, xh_vk_buffer(on->readback), 1, &region);
    transition(on, commands, index, index + 1, source, resting);
    vk->vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                             NULL, 0, NULL);
    finish_commands(&on->recorder);
    check_xh(xh_invalidate(on->readback, 0, item->size));
    if (memcmp(xh_get_info(on->readback).mapped, pixels_of(on, item), item->size) != 0)
        fail("texture %zu of %zu has wrong pixels after an upload", index, on->count);
}

/* Gives GB/s. */
static double take_turn(scene *on, method how)
{
    on->shift += 4 * KIB;
    const double seconds = how == DEVICE_ALONE     ? copy_alone(on)
                           : how == VMA_ONE_SUBMIT ? upload_theirs(on, UINT64_MAX)
                           : how == VMA_BATCHES    ? upload_theirs(on, STAGING_BYTES / 2)
                                                   : upload_ours(on, how == OURS_THREADED);
    if (how != DEVICE_ALONE && !isnan(seconds))
        for (size_t i = 0; i < SAMPLES; i++)
            verify_picture(on, i * (on->count - 1) / (SAMPLES - 1));
    return (double)on->bytes / seconds * 1e-9;
}

static void create_pictures(scene *on, uint64_t smallest, uint64_t largest)
{
    const size_t total = on->run->quick ? 64 * MIB : GIB;
    rng random = make_rng(on->run, 0);
    on->pictures = allocate_array(total / smallest, sizeof *on->pictures);
    on->barriers = allocate_array(total / smallest, sizeof *on->barriers);
    for (on->count = on->bytes = 0; on->bytes < total; on->count++) {
        const uint32_t texels_log2 = (uint32_t)lround(log2(random_size(&random, smallest, largest) / 4));
        picture *item = &on->pictures[on->count];
        *item = (picture){.width = 1U << (texels_log2 + 1) / 2,
                          .height = 1U << texels_log2 / 2,
                          .size = (size_t)4 << texels_log2,
                          .start = on->bytes};
        const xh_texture_desc desc = {.width = item->width, .height = item->height, .format = XH_FORMAT_RGBA8_UNORM};
        check_xh(xh_create_texture(on->ours.allocator, &desc, NULL, &item->texture));
        item->image = xh_vk_image(item->texture);
        on->bytes += item->size;
    }
}

static void destroy_pictures(scene *on)
{
    for (size_t i = 0; i < on->count; i++)
        xh_free(on->pictures[i].texture);
    free(on->pictures);
    free(on->barriers);
}

static void print_rates(const scene *on, case_name name, const double rates[METHODS], bool large)
{
    const bench *run = on->run;
    row result = {.name = name,
                  .unit = "GB/s",
                  .is_rate = true,
                  .ours = rates[OURS_ALONE],
                  .theirs = rates[VMA_ONE_SUBMIT],
                  .driver = rates[DEVICE_ALONE],
                  .least_ratio = !large             ? 2
                                 : is_real_gpu(run) ? 5
                                                    : 3};
    print_row(run, &result);

    result.name = name_case("%s, VMA in batches", name.text);
    result.theirs = rates[VMA_BATCHES];
    result.least_ratio = 0;
    print_row(run, &result);

    result.name = name_case("%s, several threads", name.text);
    result.peer = "device";
    result.aside = true;
    result.ours = rates[OURS_THREADED];
    result.theirs = rates[DEVICE_ALONE];
    result.least_ratio = large && is_real_gpu(run) ? 0.7 : 0;
    add_note(&result, "%u threads", on->threads);
    print_row(run, &result);
}

static void run_case(scene *on, const char *title, uint64_t smallest, uint64_t largest)
{
    case_name name;
    if (!begin_case(on->run, &name, "%s", title))
        return;
    create_pictures(on, smallest, largest);
    copy_alone(on); /* the first write to a texture may fault its pages in */
    for (method how = 0; how < DEVICE_ALONE; how++)
        take_turn(on, how);

    const double deadline = seconds_now() + 160 * on->run->turn_seconds;
    double samples[METHODS][TURNS], rates[METHODS];
    uint32_t turns = 0;
    for (; turns < TURNS && (turns < 3 || seconds_now() < deadline); turns++)
        for (method how = 0; how < METHODS; how++)
            samples[how][turns] = take_turn(on, how);
    for (method how = 0; how < METHODS; how++)
        rates[how] = median(samples[how], turns);
    print_rates(on, name, rates, smallest == LARGEST);
    destroy_pictures(on);
}

static xh_allocation *create_host_buffer(const scene *on, uint64_t size, xh_access access)
{
    const xh_allocation_desc desc = {.access = access, .location = XH_LOCATION_HOST, .mapped = true};
    xh_allocation *buffer;
    check_xh(xh_create_buffer(on->ours.allocator, &(xh_buffer_desc){.size = size}, &desc, &buffer));
    return buffer;
}

void bench_upload(const bench *run)
{
    scene on = {.run = run,
                .ours = open_our_queue(run->device),
                .theirs = open_theirs(run, NULL),
                .recorder = open_recorder(run->device),
                .threads = run->cores >= 8   ? 8
                           : run->cores >= 2 ? run->cores
                                             : 2,
                .source = allocate_array(SOURCE_BYTES, 1)};
    on.workers = start_workers(on.threads);
    for (size_t i = 0; i < SOURCE_BYTES / sizeof(uint64_t); i++)
        ((uint64_t *)on.source)[i] = (i + run->seed) * 0x9e3779b97f4a7c15U;
    on.staging = create_host_buffer(&on, STAGING_BYTES, XH_ACCESS_WRITE);
    on.readback = create_host_buffer(&on, LARGEST, XH_ACCESS_READ);
    check_xh(xh_write(on.staging, 0, on.source, STAGING_BYTES));
    check_xh(xh_create_uploader(&(xh_uploader_desc){.queue = on.ours.queue}, &on.uploader));

    run_case(&on, "4 MiB", LARGEST, LARGEST);
    run_case(&on, "16 KiB", 16 * KIB, 16 * KIB);
    run_case(&on, "mixed", 16 * KIB, LARGEST);

    xh_destroy_uploader(on.uploader);
    xh_free(on.staging);
    xh_free(on.readback);
    stop_workers(on.workers);
    free(on.source);
    close_recorder(&on.recorder);
    close_side(on.theirs);
    close_our_queue(&on.ours);
}
