/* Streams frames from D3D12 in one process to Vulkan in another, resizes them, kills and restarts each side, and checks
 * every pixel. Either side also runs alone, as `PROGRAM send NAME` or `PROGRAM receive NAME`. */
#include "support/child.h"
#include "support/renderer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SECOND UINT64_C(1000000000)

enum {
    FRAMES_PER_SIZE = 20
};

static bool complain(xh_result result)
{
    printf("failed with %s: %s\n", xh_result_name(result), xh_last_error());
    return false;
}

static xh_result send_frame(const renderer *gpu, xh_sender *sender, uint64_t count)
{
    static const uint32_t sizes[][2] = {{640, 360}, {1280, 720}, {333, 777}};
    const uint32_t *size = sizes[count / FRAMES_PER_SIZE % 3];
    const xh_texture_desc picture = {
        .width = size[0], .height = size[1], .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET};
    xh_stream_frame frame;
    const xh_result result = xh_begin_send(sender, &picture, 1, &frame);
    if (result != XH_OK)
        return result;
    return gpu->painter->draw(gpu->painter, frame.textures[0], frame.number) ? xh_end_send(sender, &frame)
                                                                             : XH_ERROR_DRIVER;
}

static bool run_sender(const renderer *gpu, const char *name)
{
    const xh_sender_desc desc = {
        .name = name, .mode = XH_SEND_EVERY_FRAME, .on_free = gpu->painter->forget, .context = gpu->painter};
    xh_sender *sender = NULL;
    xh_result result = xh_open_sender(gpu->queue, &desc, &sender);
    for (uint64_t count = 0; result == XH_OK || result == XH_ERROR_TIMEOUT; count += result == XH_OK) {
        result = xh_poll_sender(sender);
        if (result == XH_ERROR_PEER_LOST)
            puts("told that its receiver has died");
        if (result == XH_ERROR_PEER_LOST || result == XH_ERROR_NO_PEER)
            result = xh_wait_receivers(sender, 1, XH_WAIT_FOREVER);
        if (result == XH_OK)
            result = send_frame(gpu, sender, count);
    }
    complain(result);
    xh_close_sender(sender);
    return false;
}

/* Frames of one size from one sender. */
typedef struct run {
    xh_texture_desc texture;
    uint64_t first, last, wrong_pixels;
} run;

static void report(run *frames)
{
    if (frames->first != 0)
        printf("frames %" PRIu64 " to %" PRIu64 " of %u x %u: %s\n", frames->first, frames->last,
               (unsigned)frames->texture.width, (unsigned)frames->texture.height,
               frames->wrong_pixels == 0 ? "every pixel right" : "failed with wrong pixels");
    *frames = (run){0};
}

static void check_frame(const renderer *gpu, const xh_stream_frame *frame, run *frames)
{
    const xh_texture_desc texture = xh_get_texture_desc(frame->textures[0]);
    if (texture.width != frames->texture.width || frame->number != frames->last + 1) {
        report(frames);
        *frames = (run){texture, frame->number};
    }
    frames->last = frame->number;
    frames->wrong_pixels += renderer_count_wrong(gpu, frame->textures[0], frame->number);
}

static bool run_receiver(const renderer *gpu, const char *name)
{
    static const char *const routes[] = {"", "shared textures", "host pages", "copies", "dma-bufs"};
    xh_receiver *receiver = NULL;
    xh_result result = xh_open_receiver(gpu->queue, &(xh_receiver_desc){.name = name}, &receiver);
    run frames = {0};
    while (result == XH_OK) {
        xh_stream_frame frame;
        result = xh_begin_receive(receiver, SECOND, &frame);
        if (result == XH_OK) {
            const xh_stream_link link = xh_get_receiver_link(receiver);
            if (frames.first == 0)
                printf("on %s, by %s with a fence on the %s: %s\n", gpu->device_name, routes[link.route],
                       link.gpu_fence ? "GPU" : "CPU", link.reason);
            check_frame(gpu, &frame, &frames);
            result = xh_end_receive(receiver, &frame);
        } else if (result == XH_ERROR_PEER_LOST) {
            report(&frames);
            puts("told that its sender has died");
        }
        if (result == XH_ERROR_TIMEOUT || result == XH_ERROR_NO_PEER || result == XH_ERROR_PEER_LOST)
            result = XH_OK;
    }
    complain(result);
    xh_close_receiver(receiver);
    return false;
}

/* The parent's part. */

static bool start(child *side, const char *role, const char *name)
{
    const bool has_started = child_start(side, (const char *[]){role, name, NULL});
    printf("Started a %s as process %u.\n", role[0] == 's' ? "D3D12 sender" : "Vulkan receiver", (unsigned)side->id);
    return has_started;
}

static bool kill_side(child *side)
{
    printf("Killed process %u.\n", (unsigned)side->id);
    return child_kill(side);
}

/* Shows a child's lines until `count` of them have held `text`. */
static bool follow(const child *side, const char *text, int count)
{
    char line[1024];
    while (count > 0 && fgets(line, sizeof line, side->output)) {
        printf("  %u: %s", (unsigned)side->id, line);
        if (strstr(line, "failed"))
            return false;
        count -= strstr(line, text) != NULL;
    }
    return count == 0;
}

static bool run_both(void)
{
    char name[64];
    snprintf(name, sizeof name, "demo-%u", (unsigned)own_process_id());
    child sender = {0}, receiver = {0};
    bool is_right = start(&receiver, "receive", name) && start(&sender, "send", name) && follow(&receiver, "right", 3);
    is_right = is_right && kill_side(&sender) && follow(&receiver, "died", 1);
    is_right = is_right && start(&sender, "send", name) && follow(&receiver, "right", 2);
    is_right = is_right && kill_side(&receiver) && follow(&sender, "died", 1);
    is_right = is_right && start(&receiver, "receive", name) && follow(&receiver, "right", 3);
    child_kill(&receiver);
    child_kill(&sender);
    uint32_t count = 0;
    (void)xh_list_senders(NULL, 0, &count); /* which clears away the names of dead senders */
    puts(is_right ? "The stream outlived each side's death, with every pixel right." : "The stream failed.");
    return is_right;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc == 1)
        return run_both() ? EXIT_SUCCESS : EXIT_FAILURE;
    const bool sends = strcmp(argv[1], "send") == 0;
    if (argc != 3 || (!sends && strcmp(argv[1], "receive") != 0)) {
        fputs("usage: stream_d3d12_to_vulkan [send NAME | receive NAME]\n", stderr);
        return 2;
    }
    renderer gpu;
    const bool is_right =
        renderer_open(&gpu, sends ? XH_API_D3D12 : XH_API_VULKAN) && (sends ? run_sender : run_receiver)(&gpu, argv[2]);
    renderer_close(&gpu);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
