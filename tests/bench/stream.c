/* A stream of 4K frames between two Vulkan devices, with a thread at each end, beside the same by hand. Nothing is
 * drawn, so that only the way from one device to the other is timed. */
#include "commands.h"
#include "workers.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WIDTH = 3840,
    HEIGHT = 2160,
    FRAME_BYTES = WIDTH * HEIGHT * 4,
    SLOTS = 3,
};

static const xh_texture_desc picture = {.width = WIDTH,
                                        .height = HEIGHT,
                                        .format = XH_FORMAT_RGBA8_UNORM,
                                        .usage = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_SAMPLED};

typedef struct end {
    const vulkan_device *device;
    our_queue ours;
    /* By hand. */
    xh_allocation *textures[SLOTS];
    xh_fence *ready, *done;
    xh_allocation *staging;
    recorder recorder;
    uint64_t count; /* of its frames so far */
} end;

typedef struct scene scene;
typedef void frame_step(scene *on);

struct scene {
    end from, to;
    xh_sender *sender;
    xh_receiver *receiver;
    uint8_t *pages; /* stand for shared memory, with these two */
    sem_t free_pages, full_pages;
    frame_step *send, *receive;
    uint32_t frames;
    bool is_paced; /* one frame at a time, for its latency */
    sem_t arrived;
    double sent_at, latency;
};

static void our_send(scene *on)
{
    xh_stream_frame frame;
    check_xh(xh_begin_send(on->sender, &picture, 1, &frame));
    check_xh(xh_end_send(on->sender, &frame));
}

static void our_receive(scene *on)
{
    xh_stream_frame frame;
    check_xh(xh_begin_receive(on->receiver, XH_WAIT_FOREVER, &frame));
    check_xh(xh_end_receive(on->receiver, &frame));
}

/* Shared textures by hand: each side acquires and releases a slot, with a fence for each direction. */

static void send_shared(scene *on)
{
    end *self = &on->from;
    const uint64_t number = ++self->count;
    xh_handover_item item = {self->textures[number % SLOTS], XH_STATE_RENDER_TARGET};
    if (number > SLOTS)
        check_xh(xh_acquire(self->ours.queue, &(xh_handover_desc){&item, 1, self->done, number - SLOTS}));
    else
        item.state = XH_STATE_UNDEFINED;
    check_xh(xh_release(self->ours.queue, &(xh_handover_desc){&item, 1, self->ready, number}));
}

static void receive_shared(scene *on)
{
    end *self = &on->to;
    const uint64_t number = ++self->count;
    const xh_handover_item item = {self->textures[number % SLOTS], XH_STATE_READ};
    check_xh(xh_acquire(self->ours.queue, &(xh_handover_desc){&item, 1, self->ready, number}));
    check_xh(xh_release(self->ours.queue, &(xh_handover_desc){&item, 1, self->done, number}));
}

static void share_by_hand(scene *on)
{
    xh_allocator *from = on->from.ours.allocator, *to = on->to.ours.allocator;
    for (int i = 0; i < SLOTS; i++)
        check_xh(xh_create_texture_pair(from, to, &picture, NULL, &on->from.textures[i], &on->to.textures[i]));
    check_xh(xh_create_fence_pair(from, to, NULL, &on->from.ready, &on->to.ready));
    check_xh(xh_create_fence_pair(from, to, NULL, &on->from.done, &on->to.done));
}

/* Copies by hand: read back, copy to shared memory, copy from it, and upload. */

static void copy_on_gpu(end *self, bool to_buffer)
{
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    VkImage image = xh_vk_image(self->textures[0]);
    VkCommandBuffer commands = begin_commands(&self->recorder);
    const VkImageMemoryBarrier barrier =
        image_barrier(image, self->count ? general : VK_IMAGE_LAYOUT_UNDEFINED, general);
    record_barriers(self->device, commands, &barrier, 1);
    const VkBufferImageCopy all = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = {WIDTH, HEIGHT, 1}};
    if (to_buffer)
        self->device->vk.vkCmdCopyImageToBuffer(commands, image, general, xh_vk_buffer(self->staging), 1, &all);
    else
        self->device->vk.vkCmdCopyBufferToImage(commands, xh_vk_buffer(self->staging), image, general, 1, &all);
    finish_commands(&self->recorder);
}

static void send_copied(scene *on)
{
    copy_on_gpu(&on->from, true);
    sem_wait(&on->free_pages);
    memcpy(on->pages + on->from.count++ % SLOTS * FRAME_BYTES, xh_get_info(on->from.staging).mapped, FRAME_BYTES);
    sem_post(&on->full_pages);
}

static void receive_copied(scene *on)
{
    sem_wait(&on->full_pages);
    memcpy(xh_get_info(on->to.staging).mapped, on->pages + on->to.count % SLOTS * FRAME_BYTES, FRAME_BYTES);
    sem_post(&on->free_pages);
    copy_on_gpu(&on->to, false);
    on->to.count++;
}

static void add_staging(end *self, xh_access access)
{
    const xh_allocation_desc desc = {.access = access, .location = XH_LOCATION_HOST, .mapped = true};
    check_xh(xh_create_texture(self->ours.allocator, &picture, NULL, &self->textures[0]));
    check_xh(xh_create_buffer(self->ours.allocator, &(xh_buffer_desc){FRAME_BYTES}, &desc, &self->staging));
}

/* Timing. */

static void wait_for_queue(const end *self)
{
    check_vk(self->device->vk.vkQueueWaitIdle(self->device->graphics.queue));
}

static void play_end(void *context, uint32_t thread)
{
    scene *on = context;
    for (uint32_t i = 0; i < on->frames; i++) {
        if (thread == 0 && on->is_paced)
            on->sent_at = seconds_now();
        (thread == 0 ? on->send : on->receive)(on);
        if (thread == 0 && on->is_paced) {
            sem_wait(&on->arrived);
        } else if (on->is_paced) {
            wait_for_queue(&on->to);
            on->latency += seconds_now() - on->sent_at;
            sem_post(&on->arrived);
        }
    }
    wait_for_queue(thread == 0 ? &on->from : &on->to);
}

static void run_case(const bench *run, scene *on, bool is_shared, row result)
{
    worker_pool *ends = start_workers(2);
    frame_step *const steps[][2] = {
        [THEIRS] = {is_shared ? send_shared : send_copied, is_shared ? receive_shared : receive_copied},
        [OURS] = {our_send, our_receive}};
    double samples[ROLES][MAX_TURNS];
    on->frames = run->quick ? SLOTS + 2 : is_shared ? 200 : 12;
    /* The first turn creates the slots and touches their pages. */
    for (uint32_t turn = 0; turn <= run->turns; turn++) {
        const uint32_t sample = turn > 0 ? turn - 1 : 0;
        samples[DRIVER][sample] = ABSENT;
        for (role who = THEIRS; who <= OURS; who++) {
            on->send = steps[who][0];
            on->receive = steps[who][1];
            on->latency = 0;
            const double seconds = run_workers(ends, play_end, on);
            samples[who][sample] = (on->is_paced ? on->latency : seconds) * 1e6 / on->frames;
        }
    }
    stop_workers(ends);
    set_medians(&result, samples, run->turns);
    result.unit = "us";
    result.peer = "by hand";
    const xh_stream_link link = xh_get_receiver_link(on->receiver);
    if ((link.route == XH_STREAM_SHARED) != is_shared)
        fail("the stream took another route: %s", link.reason);
    add_note(&result, "%s",
             is_shared                            ? (link.gpu_fence ? "fence on the GPU" : "fence on the CPU")
             : link.route == XH_STREAM_HOST_PAGES ? "both import the pages"
                                                  : "a CPU copies");
    print_row(run, &result);
}

static end open_end(const vulkan_device *device)
{
    return (end){.device = device, .ours = open_our_queue(device), .recorder = open_recorder(device)};
}

static void close_end(end *self)
{
    for (int i = 0; i < SLOTS; i++)
        xh_free(self->textures[i]);
    xh_free(self->staging);
    xh_destroy_fence(self->ready);
    xh_destroy_fence(self->done);
    close_recorder(&self->recorder);
    close_our_queue(&self->ours);
}

static void run_route(const bench *run, const char *name, const vulkan_device *from, const vulkan_device *to,
                      bool is_shared)
{
    row rate = {.least_ratio = is_shared ? 1 / 1.2 : 2}, latency = {.aside = true};
    const bool wants_latency = begin_case(run, &latency.name, "%s: latency", name);
    const bool wants_rate = begin_case(run, &rate.name, "%s: a frame", name);
    if (!wants_rate && !wants_latency)
        return;
    scene on = {open_end(from), open_end(to)};
    sem_init(&on.arrived, 0, 0);
    sem_init(&on.full_pages, 0, 0);
    sem_init(&on.free_pages, 0, SLOTS);
    if (is_shared) {
        share_by_hand(&on);
    } else {
        add_staging(&on.from, XH_ACCESS_READ);
        add_staging(&on.to, XH_ACCESS_WRITE);
        on.pages = allocate_array(SLOTS, FRAME_BYTES);
    }
    char stream[32];
    snprintf(stream, sizeof stream, "bench-%d", (int)getpid());
    check_xh(xh_open_sender(on.from.ours.queue, &(xh_sender_desc){stream, XH_SEND_EVERY_FRAME}, &on.sender));
    check_xh(xh_open_receiver(on.to.ours.queue, &(xh_receiver_desc){stream}, &on.receiver));
    if (wants_rate)
        run_case(run, &on, is_shared, rate);
    on.is_paced = true;
    if (wants_latency)
        run_case(run, &on, is_shared, latency);
    xh_close_receiver(on.receiver);
    xh_close_sender(on.sender);
    close_end(&on.to);
    close_end(&on.from);
    free(on.pages);
    sem_destroy(&on.arrived);
    sem_destroy(&on.full_pages);
    sem_destroy(&on.free_pages);
}

void bench_stream(const bench *run)
{
    vulkan_device *second = vulkan_open(NULL);
    if (!second)
        fail("no second Vulkan device");
    run_route(run, "shared", run->device, second, true);
    vulkan_close(second);

    const char *chosen = getenv("XH_SWIFTSHADER");
    const char *manifest = chosen ? chosen : BENCH_SWIFTSHADER;
    if (access(manifest, R_OK) != 0 || strstr(run->device->properties.deviceName, "SwiftShader"))
        return;
    second = vulkan_open(&(vulkan_options){.driver = manifest});
    if (!second)
        fail("cannot open SwiftShader from %s", manifest);
    run_route(run, "to SwiftShader", run->device, second, false);
    run_route(run, "from SwiftShader", second, run->device, false);
    vulkan_close(second);
}
