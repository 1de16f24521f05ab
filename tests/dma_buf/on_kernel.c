/* dma-buf pictures, sync files and implicit fences on a real kernel, with udmabuf and vgem as the other drivers. */
#include "consumers.h"
#include "interop/udmabuf.h"
#include "sharing/support/side.h"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SIZE PICTURE_WIDTH, PICTURE_HEIGHT

/* Devices are slow to open under emulation, so all tests use these. */
static side first, second, without_sync_files, direct3d;
static uint64_t seed;

static xh_allocation *paint(const picture_shape *shape, int *sync_file)
{
    xh_allocation *texture = NULL;
    assert_ok(xh_create_dma_buf(first.fixture->allocator, &(xh_dma_buf_desc){SIZE, shape->fourcc}, NULL, &texture));
    upload_picture(first.queue, texture, shape, ++seed);
    assert_ok(xh_release(first.queue, HANDOVER(texture, .sync_file = sync_file)));
    return texture;
}

static void go_out(const picture_shape *shape, consumer *consume)
{
    xh_allocation *texture = paint(shape, NULL);
    xh_dma_buf picture;
    uint8_t packed[MOST_PICTURE_BYTES] = {0};
    assert_ok(xh_export_dma_buf(texture, &picture));
    assert_true(picture.modifier == XH_MODIFIER_LINEAR && picture.plane_count == shape->plane_count);
    consume(shape, &picture, packed);
    assert_picture(shape, seed, packed);
    xh_close_dma_buf(&picture);
    xh_free(texture);
}

static void goes_out_to_mmap(void **state)
{
    go_out(*state, read_with_mmap);
}

static void goes_out_to_egl(void **state)
{
    go_out(*state, read_with_egl);
}

static void goes_out_to_gstreamer(void **state)
{
    go_out(*state, read_with_gstreamer);
}

static void goes_through_a_channel_to_a_second_device(void **state)
{
    int sync_file = -2;
    xh_allocation *texture = paint(*state, &sync_file), *view = NULL;
    xh_channel from, to;
    xh_share_record record, received;
    open_channels(&from, &to);
    assert_ok(xh_export(texture, &record));
    assert_ok(xh_send_record(&from, &record));
    assert_ok(xh_receive_record(&to, &received));
    assert_ok(xh_import(second.fixture->allocator, &received, NULL, &view));
    assert_ok(xh_acquire(second.queue, HANDOVER(view, .sync_file = &sync_file)));
    check_picture(second.queue, view, *state, seed);
    assert_true(sync_file == -1 || close(sync_file) == 0);
    xh_close_record(&record), xh_close_record(&received);
    xh_close_channel(&from), xh_close_channel(&to);
    xh_free(view), xh_free(texture);
}

static void come_in(const side *s, const picture_shape *shape, bool separates_planes)
{
    const uint32_t handles = count_open_handles();
    xh_dma_buf picture = produce_picture(udmabuf_create, shape, ++seed, separates_planes);
    xh_allocation *texture = NULL;
    assert_ok(xh_import_dma_buf(s->fixture->allocator, &picture, 0, NULL, &texture));
    assert_ok(xh_acquire(s->queue, IMPLICITLY(texture)));
    check_picture(s->queue, texture, shape, seed);
    upload_picture(s->queue, texture, shape, ++seed);
    assert_ok(xh_release(s->queue, IMPLICITLY(texture)));
    check_with_mmap(shape, &picture, seed);
    xh_close_dma_buf(&picture);
    xh_ticket ticket;
    assert_ok(xh_signal_queue(s->queue, &ticket));
    assert_ok(xh_wait_ticket(ticket, PICTURE_PATIENCE_NS));
    xh_free(texture);
    /* On vkd3d, the texture goes with the next hand-over. */
    assert_true(s == &direct3d || count_open_handles() <= handles);
}

static void comes_in_from_udmabuf(void **state)
{
    come_in(&first, *state, false);
}

static void comes_in_as_a_d3d12_texture(void **state)
{
    come_in(&direct3d, *state, false);
}

static xh_dma_buf_format find_listed(const side *s, const picture_shape *shape)
{
    xh_dma_buf_format formats[64];
    uint32_t count = 0;
    assert_ok(xh_list_dma_buf_formats(s->fixture->allocator, 0, formats, COUNT_OF(formats), &count));
    assert_in_range(count, 1, COUNT_OF(formats));
    while (count-- > 0) {
        if (formats[count].fourcc == shape->fourcc && formats[count].modifier == XH_MODIFIER_LINEAR)
            return formats[count];
    }
    return (xh_dma_buf_format){0};
}

static void is_listed(void **state)
{
    const picture_shape *shape = *state;
    const xh_dma_buf_format listed = find_listed(&first, shape), in_d3d12 = find_listed(&direct3d, shape);
    assert_true(listed.plane_count == shape->plane_count && listed.can_import && listed.can_export);
    assert_true(in_d3d12.can_import == (shape == &rgba8) && !in_d3d12.can_export);
}

static void comes_in_with_a_buffer_for_each_plane_only_if_so_listed(void **state)
{
    if (find_listed(&first, *state).can_separate_planes) {
        come_in(&first, *state, true);
        return;
    }
    xh_dma_buf picture = produce_picture(udmabuf_create, *state, 0, true);
    xh_allocation *texture = NULL;
    assert_fails(xh_import_dma_buf(first.fixture->allocator, &picture, 0, NULL, &texture), XH_ERROR_UNSUPPORTED_FORMAT,
                 "in one buffer");
    xh_close_dma_buf(&picture);
}

static void a_plane_must_fit_its_buffer(void **state)
{
    const picture_shape *shape = *state;
    xh_dma_buf picture = produce_picture(udmabuf_create, shape, 0, false);
    xh_allocation *texture = NULL;
    picture.planes[shape->plane_count - 1].offset = FOREIGN_BYTES - 4096;
    assert_fails(xh_import_dma_buf(first.fixture->allocator, &picture, 0, NULL, &texture), XH_ERROR_OUT_OF_RANGE,
                 "has 131072");
    xh_close_dma_buf(&picture);
}

/* vgem lets a program put a fence on a dma-buf and signal it later. The structures are from drm.h and vgem_drm.h. */
typedef struct pending_fence {
    int device;
    uint32_t id;
} pending_fence;

static pending_fence attach_pending_fence(int dma_buf)
{
    const int device = open("/dev/dri/card0", O_RDWR | O_CLOEXEC);
    struct {
        uint32_t handle, flags;
        int32_t fd;
    } prime = {.fd = dma_buf};
    assert_int_equal(ioctl(device, _IOWR('d', 0x2E, prime), &prime), 0);
    struct {
        uint32_t handle, is_write, fence, padding;
    } attach = {prime.handle, 1};
    assert_int_equal(ioctl(device, _IOWR('d', 0x41, attach), &attach), 0);
    return (pending_fence){device, attach.fence};
}

static void signal_fence(pending_fence fence)
{
    uint32_t request[2] = {fence.id};
    assert_int_equal(ioctl(fence.device, _IOW('d', 0x42, request), request), 0);
    close(fence.device);
}

/* Two pictures come in, and the second one's producer has not finished. */
static void hold_up_an_acquire(const side *s, bool is_explicit)
{
    xh_dma_buf pictures[2];
    xh_handover_item items[2] = {{0}};
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        pictures[i] = produce_picture(udmabuf_create, &rgba8, i, false);
        assert_ok(xh_import_dma_buf(s->fixture->allocator, &pictures[i], 0, NULL, &items[i].allocation));
    }
    const pending_fence fence = attach_pending_fence(pictures[1].planes[0].fd);
    struct dma_buf_export_sync_file file = {DMA_BUF_SYNC_READ};
    assert_int_equal(ioctl(pictures[1].planes[0].fd, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &file), 0);
    xh_handover_desc handover = {items, COUNT_OF(items), .timeout_ns = 200 * MILLISECOND,
                                 .sync_file = &pictures[0].planes[0].fd};
    assert_fails(xh_acquire(s->queue, &handover), XH_ERROR_INVALID_HANDLE, "no sync file");
    handover.sync_file = is_explicit ? &file.fd : NULL;

    xh_ticket ticket;
    if (s == &without_sync_files) {
        assert_fails(xh_acquire(s->queue, &handover), XH_ERROR_TIMEOUT, is_explicit ? "sync_file" : "implicit fence");
    } else {
        /* The call returns, so it is the queue that waits. */
        assert_ok(xh_acquire(s->queue, &handover));
        assert_ok(xh_signal_queue(s->queue, &ticket));
        assert_fails(xh_wait_ticket(ticket, handover.timeout_ns), XH_ERROR_TIMEOUT, "");
    }
    assert_int_equal(poll(&(struct pollfd){file.fd, POLLIN}, 1, 0), 0);
    signal_fence(fence);
    if (s == &without_sync_files)
        assert_ok(xh_acquire(s->queue, &handover));
    assert_int_equal(close(file.fd), 0);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        check_picture(s->queue, items[i].allocation, &rgba8, i);
        xh_close_dma_buf(&pictures[i]);
        xh_free(items[i].allocation);
    }
}

static void waits_for_a_pending_sync_file(void **state)
{
    hold_up_an_acquire(*state, true);
}

static void waits_for_a_pending_implicit_fence(void **state)
{
    hold_up_an_acquire(*state, false);
}

/* The guest has one driver, so an allocator is told another UUID for it. */
static VKAPI_ATTR void VKAPI_CALL tell_other_uuid(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
    ((PFN_vkGetPhysicalDeviceProperties2)vkGetInstanceProcAddr(second.fixture->vulkan->instance,
                                                               "vkGetPhysicalDeviceProperties2"))(device, properties);
    for (VkBaseOutStructure *link = properties->pNext; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES)
            ((VkPhysicalDeviceIDProperties *)link)->deviceUUID[0] ^= 1;
    }
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL pose_as_other_gpu(VkInstance instance, const char *name)
{
    return strcmp(name, "vkGetPhysicalDeviceProperties2") == 0 ? (PFN_vkVoidFunction)tell_other_uuid
                                                               : vkGetInstanceProcAddr(instance, name);
}

static void stream_between_gpus(const picture_shape *shape, const side *to)
{
    const vulkan_device *device = second.fixture->vulkan;
    xh_vk_allocator_desc desc = vulkan_allocator_desc(device);
    desc.get_instance_proc_addr = pose_as_other_gpu;
    xh_allocator *allocator = NULL;
    xh_queue *queue = NULL;
    xh_sender *sender = NULL;
    xh_receiver *receiver = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    assert_ok(
        xh_vk_create_queue(allocator, &(xh_vk_queue_desc){device->graphics.queue, device->graphics.family}, &queue));
    assert_ok(xh_open_sender(queue, &(xh_sender_desc){"guest", XH_SEND_EVERY_FRAME}, &sender));
    assert_ok(xh_open_receiver(to->queue, &(xh_receiver_desc){"guest"}, &receiver));
    for (int frame = 1; frame <= 7; frame++) {
        send_picture(sender, queue, shape, ++seed);
        assert_int_equal(receive_picture(receiver, to->queue, shape, seed) == XH_STREAM_DMA_BUF, frame > 1);
    }
    xh_close_receiver(receiver);
    xh_close_sender(sender);
    xh_destroy_queue(queue);
    assert_int_equal(xh_destroy_allocator(allocator), 0);
}

static void streams_to_another_gpu_in_dma_bufs(void **state)
{
    stream_between_gpus(*state, &first);
}

static void streams_to_d3d12_in_dma_bufs(void **state)
{
    stream_between_gpus(*state, &direct3d);
}

static void devices_open(void **state)
{
    (void)state;
    first = open_side(fixture_open((fixture_options){XH_API_VULKAN, .with = VULKAN_DMA_BUF}));
    second = open_side(fixture_open((fixture_options){XH_API_VULKAN, .with = VULKAN_DMA_BUF}));
    without_sync_files = open_side(
        fixture_open((fixture_options){XH_API_VULKAN, .without = VULKAN_EXTERNAL_SEMAPHORE, .with = VULKAN_DMA_BUF}));
    direct3d = open_side(fixture_open((fixture_options){XH_API_D3D12}));
}

static void nothing_leaks_and_validation_is_silent(void **state)
{
    (void)state;
    side *sides[] = {&first, &second, &without_sync_files, &direct3d};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        fixture *device = sides[i]->fixture;
        close_side(sides[i]);
        fixture_close(device);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_open),
        WITH_ALL(is_listed),
        WITH_ALL(goes_out_to_mmap),
        WITH_ALL(goes_out_to_egl),
        WITH_ALL(goes_out_to_gstreamer),
        WITH_ALL(goes_through_a_channel_to_a_second_device),
        WITH_ALL(comes_in_from_udmabuf),
        WITH_ALL(a_plane_must_fit_its_buffer),
        WITH_VIDEO(comes_in_with_a_buffer_for_each_plane_only_if_so_listed),
        WITH(rgba8, comes_in_as_a_d3d12_texture),
        WITH(first, waits_for_a_pending_sync_file),
        WITH(first, waits_for_a_pending_implicit_fence),
        WITH(without_sync_files, waits_for_a_pending_sync_file),
        WITH(without_sync_files, waits_for_a_pending_implicit_fence),
        WITH(direct3d, waits_for_a_pending_sync_file),
        WITH_ALL(streams_to_another_gpu_in_dma_bufs),
        WITH(rgba8, streams_to_d3d12_in_dma_bufs),
        cmocka_unit_test(nothing_leaks_and_validation_is_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
