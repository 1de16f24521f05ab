/* Reading back a frame of 32 MiB, from the call until the CPU has it, beside a mapped buffer that is copied to by hand.
 */
#include "commands.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 4096,
    HEIGHT = 2048,
    FRAME_BYTES = 4 * WIDTH * HEIGHT,
};

typedef struct studio {
    our_queue ours;
    xh_uploader *uploader;
    recorder commands;
    xh_allocation *frame;
    xh_allocation *mapped;
    uint8_t *pixels; /* that the frame holds */
    uint8_t *copy;   /* the caller's own memory */
} studio;

static void verify(const studio *self, const uint8_t *read)
{
    for (size_t offset = 0; offset < FRAME_BYTES; offset += FRAME_BYTES / 64) {
        if (memcmp(read + offset, self->pixels + offset, 64) != 0)
            fail("a captured frame has wrong pixels");
    }
}

static void read_by_hand(studio *self, bool copies)
{
    const vulkan_device *device = self->commands.device;
    const VkImageLayout resting = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                        source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    VkImage image = xh_vk_image(self->frame);
    const VkImageMemoryBarrier barriers[] = {image_barrier(image, resting, source),
                                             image_barrier(image, source, resting)};
    const VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                      .imageExtent = {WIDTH, HEIGHT, 1}};
    const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_HOST_READ_BIT};
    VkCommandBuffer commands = begin_commands(&self->commands);
    record_barriers(device, commands, &barriers[0], 1);
    device->vk.vkCmdCopyImageToBuffer(commands, image, source, xh_vk_buffer(self->mapped), 1, &region);
    device->vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                                    NULL, 1, &barriers[1]);
    finish_commands(&self->commands);
    check_xh(xh_invalidate(self->mapped, 0, XH_WHOLE_SIZE));
    const uint8_t *data = xh_get_info(self->mapped).mapped;
    verify(self, copies ? memcpy(self->copy, data, FRAME_BYTES) : data);
}

static void read_with_uploader(const studio *self, bool copies)
{
    xh_capture capture = {0};
    xh_ticket ticket;
    check_xh(copies ? xh_read_back_texture(self->uploader, self->frame, NULL, self->copy, FRAME_BYTES)
                    : xh_capture_texture(self->uploader, self->frame, NULL, &capture));
    check_xh(xh_submit_uploads(self->uploader, &ticket));
    check_xh(copies ? xh_wait_ticket(ticket, XH_WAIT_FOREVER) : xh_wait_capture(&capture, XH_WAIT_FOREVER));
    verify(self, copies ? self->copy : capture.data);
    xh_release_capture(&capture);
}

static void compare_reads(const bench *run, studio *self, bool copies)
{
    row result = {.peer = "by hand", .unit = "ms", .least_ratio = is_real_gpu(run) ? 1 / 1.1 : 0};
    if (!begin_case(run, &result.name, "32 MiB, %s", copies ? "into the caller's memory" : "lent"))
        return;
    const uint32_t frames = run->quick ? 1 : 12;
    double samples[ROLES][MAX_TURNS];
    for (uint32_t turn = 0; turn < run->turns; turn++) {
        for (role who = THEIRS; who <= OURS; who++) {
            memset(self->copy, 0, FRAME_BYTES);
            const double start = seconds_now();
            for (uint32_t i = 0; i < frames; i++)
                who == OURS ? read_with_uploader(self, copies) : read_by_hand(self, copies);
            samples[who][turn] = 1e3 * (seconds_now() - start) / frames;
        }
        samples[DRIVER][turn] = ABSENT;
    }
    set_medians(&result, samples, run->turns);
    print_row(run, &result);
}

void bench_capture(const bench *run)
{
    studio self = {.ours = open_our_queue(run->device),
                   .commands = open_recorder(run->device),
                   .pixels = allocate_array(FRAME_BYTES, 1),
                   .copy = allocate_array(FRAME_BYTES, 1)};
    for (size_t i = 0; i < FRAME_BYTES / sizeof(uint64_t); i++)
        ((uint64_t *)self.pixels)[i] = (i + run->seed) * 0x9e3779b97f4a7c15U;
    const xh_texture_desc frame = {WIDTH, HEIGHT, .format = XH_FORMAT_RGBA8_UNORM};
    const xh_allocation_desc cached = {.access = XH_ACCESS_READ, .mapped = true};
    xh_ticket ticket;
    check_xh(xh_create_texture(self.ours.allocator, &frame, NULL, &self.frame));
    check_xh(xh_create_buffer(self.ours.allocator, &(xh_buffer_desc){FRAME_BYTES}, &cached, &self.mapped));
    check_xh(xh_create_uploader(&(xh_uploader_desc){.queue = self.ours.queue}, &self.uploader));
    check_xh(xh_upload_texture(self.uploader, self.frame, NULL, self.pixels, FRAME_BYTES));
    check_xh(xh_submit_uploads(self.uploader, &ticket));
    check_xh(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    check_xh(xh_set_texture_state(self.frame, XH_STATE_READ));
    compare_reads(run, &self, false);
    compare_reads(run, &self, true);
    xh_destroy_uploader(self.uploader);
    xh_free(self.frame);
    xh_free(self.mapped);
    close_recorder(&self.commands);
    close_our_queue(&self.ours);
    free(self.pixels);
    free(self.copy);
}
