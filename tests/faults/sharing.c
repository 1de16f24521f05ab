/* Sharing and fences, with each driver call, system call and host allocation failed in turn. */
#include "support/sweep.h"

#include "support/os.h"

#define SHARED(...) (&(xh_allocation_desc){.shared = true, __VA_ARGS__})

static const xh_texture_desc picture = {.width = 16, .height = 16, .format = XH_FORMAT_RGBA8_UNORM};

static sim_fixture *peer_device(scene *s)
{
    return s->device.peer ? s->device.peer : &s->device;
}

static void create_peer(scene *s)
{
    STEP(s, peer_device(s)->api->create_allocator(peer_device(s), &s->settings, &s->peer));
}

/* D3D12 opens no handle of Vulkan's, but vkd3d does. */
static bool first_can_create(scene *s)
{
    return s->device.api->api == XH_API_D3D12 || !s->device.peer || !s->device.shares_buffers;
}

static void play_memory(scene *s)
{
    if (!s->device.can_share)
        return;
    create_peer(s);
    xh_allocator *from = first_can_create(s) ? s->allocator : s->peer,
                 *to = first_can_create(s) ? s->peer : s->allocator;
    const xh_buffer_desc buffer = {1000, XH_BUFFER_STORAGE};
    xh_share_support support;
    STEP(s, xh_can_share_texture(s->allocator, s->peer, &picture, &support));
    assert_int_equal(support.first_can_create, first_can_create(s));
    assert_int_equal(support.gpu_fence, s->device.shares_fences);
    STEP(s, xh_create_texture(from, &picture, SHARED(.name = "picture"), &s->held[0]));
    STEP(s, xh_export(s->held[0], &s->record));
    STEP(s, xh_import(to, &s->record, &(xh_allocation_desc){.name = "view"}, &s->held[1]));
    STEP(s, xh_share(s->held[0], to, &s->held[2]));
    STEP(s, xh_create_texture_pair(s->allocator, s->peer, &picture, NULL, &s->held[3], &s->held[4]));
    if (!s->device.shares_buffers)
        return;
    STEP(s, xh_can_share_buffer(s->allocator, s->peer, &buffer, &support));
    STEP(s, xh_create_buffer(from, &buffer, SHARED(.name = "buffer"), &s->held[5]));
    STEP(s, xh_share(s->held[5], to, &s->held[6]));
}

/* It has no error to give, so a fault must not change its answer. */
static xh_result identify(xh_allocator *allocator, xh_device_id *id)
{
    *id = xh_get_device_id(allocator);
    return XH_OK;
}

static void play_identity(scene *s)
{
    xh_device_id ids[2];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        STEP(s, identify(s->allocator, &ids[i]));
    assert_memory_equal(&ids[0], &ids[1], sizeof ids[0]);
}

static void the_devices_identity(void **state)
{
    (void)state;
    sweep_sharing(play_identity);
}

static void exports_and_imports(void **state)
{
    (void)state;
    sweep_sharing(play_memory);
}

static void play_mappable_buffer(scene *s)
{
    /* D3D12 shares no memory that the CPU can reach. */
    if (!s->device.can_share || s->device.api->api == XH_API_D3D12)
        return;
    const xh_buffer_desc buffer = {1000, XH_BUFFER_STORAGE};
    char text[7] = "";
    create_peer(s);
    STEP(s, xh_can_share_buffer(s->allocator, s->peer, &buffer, NULL));
    STEP(s, xh_create_buffer(s->allocator, &buffer, SHARED(.access = XH_ACCESS_READ), &s->held[0]));
    STEP(s, xh_write(s->held[0], 500, "shared", sizeof text));
    STEP(s, xh_share(s->held[0], s->peer, &s->held[1]));
    STEP(s, xh_read(s->held[1], 500, text, sizeof text));
    assert_string_equal(text, "shared");
}

static void play_fences(scene *s, bool on_cpu)
{
    uint64_t value = 0;
    create_peer(s);
    xh_allocator *from = first_can_create(s) ? s->allocator : s->peer,
                 *to = first_can_create(s) ? s->peer : s->allocator;
    STEP(s, xh_create_fence(from, &(xh_fence_desc){5, on_cpu}, &s->fence));
    STEP(s, xh_export_fence(s->fence, &s->record));
    STEP(s, xh_import_fence(to, &s->record, &s->peer_fence));
    STEP(s, xh_signal_fence(s->fence, 7));
    STEP(s, xh_wait_fence(s->peer_fence, 7, 0));
    STEP(s, xh_get_fence_value(s->peer_fence, &value));
    assert_int_equal(value, 7);
    assert_int_equal(xh_is_gpu_fence(s->peer_fence), s->device.shares_fences && !on_cpu);
}

static void play_gpu_fences(scene *s)
{
    play_fences(s, false);
}

static void play_cpu_fences(scene *s)
{
    play_fences(s, true);
}

static void fences(void **state)
{
    (void)state;
    sweep_sharing(play_gpu_fences);
    sweep_sharing(play_cpu_fences);
}

/* The simulated D3D12 queue cannot wait, so the CPU sees each signal first. */
static void pass(scene *s, xh_handover_item given, xh_handover_item taken, uint64_t value)
{
    const bool is_outward = value % 2 == 1;
    xh_fence *giver = is_outward ? s->fence : s->peer_fence, *taker = is_outward ? s->peer_fence : s->fence;
    STEP(s, xh_release(is_outward ? s->queue : s->second_queue, &(xh_handover_desc){&given, 1, giver, value}));
    STEP(s, xh_wait_fence(giver, value, XH_WAIT_FOREVER));
    STEP(s, xh_acquire(is_outward ? s->second_queue : s->queue, &(xh_handover_desc){&taken, 1, taker, value}));
}

/* The drivers object to a transition or a change of owner that a repeated call makes twice. */
static void play_handover(scene *s, const xh_texture_desc *texture, xh_state state, bool on_cpu)
{
    if (!s->device.can_share)
        return;
    create_peer(s);
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, peer_device(s)->api->create_queue(peer_device(s), s->peer, state == XH_STATE_COMMON, &s->second_queue));
    STEP(s, xh_create_fence_pair(s->allocator, s->peer, &(xh_fence_desc){.on_cpu = on_cpu}, &s->fence, &s->peer_fence));
    STEP(s, xh_create_texture_pair(s->allocator, s->peer, texture, NULL, &s->held[0], &s->held[1]));
    const xh_handover_item ours = {s->held[0], state}, theirs = {s->held[1], state};
    pass(s, (xh_handover_item){s->held[0], XH_STATE_UNDEFINED}, theirs, 1);
    pass(s, theirs, ours, 2);
    pass(s, ours, theirs, 3);
}

/* A shared depth texture has no simultaneous access on D3D12, so it needs transitions there. */
static const xh_texture_desc depth = {
    .width = 8, .height = 8, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_DEPTH_STENCIL};

static void play_picture_to_a_copy_queue(scene *s)
{
    play_handover(s, &picture, XH_STATE_COMMON, false);
}

static void play_depth(scene *s)
{
    play_handover(s, &depth, XH_STATE_DEPTH_WRITE, false);
}

static void play_depth_with_cpu_fences(scene *s)
{
    play_handover(s, &depth, XH_STATE_DEPTH_WRITE, true);
}

static void hand_overs(void **state)
{
    (void)state;
    sweep_sharing(play_picture_to_a_copy_queue);
    sweep_sharing(play_depth);
    sweep_sharing(play_depth_with_cpu_fences);
}

/* The simulated driver takes its own memory for a D3D11 texture. */
static void play_keyed_mutex(scene *s)
{
    if (!s->device.has_keyed_mutexes)
        return;
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, xh_create_texture(s->allocator, &picture, SHARED(), &s->held[0]));
    STEP(s, xh_export(s->held[0], &s->record));
    s->record.handle_type = XH_HANDLE_D3D11_TEXTURE;
    s->record.keyed_mutex = true;
    STEP(s, xh_import(s->allocator, &s->record, NULL, &s->held[1]));
    const xh_handover_desc handover = {&(xh_handover_item){s->held[1]}, 1, .key = 1};
    STEP(s, xh_acquire(s->queue, &handover));
    STEP(s, xh_release(s->queue, &handover));
}

static void a_keyed_mutex(void **state)
{
    (void)state;
    sweep(play_keyed_mutex, NULL);
}

static void send_and_receive(scene *s, const xh_channel *from, const xh_channel *to)
{
    STEP(s, xh_send_record(from, &s->record));
    xh_close_record(&s->record);
    STEP(s, xh_receive_record(to, &s->record));
}

static void play_channels(scene *s)
{
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    size_t size = 0;
    create_peer(s);
    open_channels(&s->channels[0], &s->channels[1]);
    STEP(s, xh_create_fence(s->allocator, &(xh_fence_desc){5}, &s->fence));
    STEP(s, xh_export_fence(s->fence, &s->record));
    STEP(s, xh_encode_record(&s->record, bytes, &size));
    STEP(s, xh_decode_record(bytes, size, s->record.handle, &s->record));
    send_and_receive(s, &s->channels[0], &s->channels[1]);
    send_and_receive(s, &s->channels[1], &s->channels[0]);
    STEP(s, xh_import_fence(s->peer, &s->record, &s->peer_fence));
    STEP(s, xh_wait_fence(s->peer_fence, 5, 0));
}

static void records_through_a_channel(void **state)
{
    (void)state;
    sweep(play_channels, NULL);
}

static xh_result times_out(xh_result result)
{
    assert_int_not_equal(result, XH_OK);
    return result == XH_ERROR_TIMEOUT ? XH_OK : result;
}

static void play_waits(scene *s)
{
    open_channels(&s->channels[0], &s->channels[1]);
    s->channels[0].timeout_ns = MILLISECOND / 10;
    STEP(s, xh_create_fence(s->allocator, NULL, &s->fence));
    STEP(s, times_out(xh_wait_fence(s->fence, 1, MILLISECOND / 10)));
    STEP(s, times_out(xh_receive_record(&s->channels[0], &s->record)));
}

static void waits_that_nobody_ends(void **state)
{
    (void)state;
    sweep(play_waits, NULL);
}

static void a_buffer_that_both_sides_map(void **state)
{
    (void)state;
    sweep(play_mappable_buffer, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exports_and_imports),
        cmocka_unit_test(fences),
        cmocka_unit_test(hand_overs),
        cmocka_unit_test(a_keyed_mutex),
        cmocka_unit_test(the_devices_identity),
        cmocka_unit_test(records_through_a_channel),
        cmocka_unit_test(waits_that_nobody_ends),
        cmocka_unit_test(a_buffer_that_both_sides_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
