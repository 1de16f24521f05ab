/* Sharing and fences, with each driver call and host allocation failed in turn. The sweep also counts OS handles. */
#include "support/sweep.h"

#define SHARED(...) (&(xh_allocation_desc){.shared = true, __VA_ARGS__})

static const xh_texture_desc picture = {.width = 16, .height = 16, .format = XH_FORMAT_RGBA8_UNORM};

static void create_peer(scene *s)
{
    STEP(s, s->device.api->create_allocator(&s->device, &s->settings, &s->peer));
}

static void play_memory(scene *s)
{
    if (!s->device.can_share)
        return;
    create_peer(s);
    const xh_buffer_desc buffer = {1000, XH_BUFFER_STORAGE};
    xh_share_support support;
    STEP(s, xh_can_share_texture(s->allocator, s->peer, &picture, &support));
    STEP(s, xh_create_texture(s->allocator, &picture, SHARED(.name = "picture"), &s->held[0]));
    STEP(s, xh_export(s->held[0], &s->record));
    STEP(s, xh_import(s->peer, &s->record, &(xh_allocation_desc){.name = "view"}, &s->held[1]));
    STEP(s, xh_share(s->held[0], s->peer, &s->held[2]));
    STEP(s, xh_create_texture_pair(s->allocator, s->peer, &picture, NULL, &s->held[3], &s->held[4]));
    STEP(s, xh_can_share_buffer(s->allocator, s->peer, &buffer, &support));
    STEP(s, xh_create_buffer(s->allocator, &buffer, SHARED(.name = "buffer"), &s->held[5]));
    STEP(s, xh_share(s->held[5], s->peer, &s->held[6]));
}

static void exports_and_imports(void **state)
{
    (void)state;
    sweep(play_memory, NULL);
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
    STEP(s, xh_create_fence(s->allocator, &(xh_fence_desc){5, on_cpu}, &s->fence));
    STEP(s, xh_export_fence(s->fence, &s->record));
    STEP(s, xh_import_fence(s->peer, &s->record, &s->peer_fence));
    STEP(s, xh_signal_fence(s->fence, 7));
    STEP(s, xh_wait_fence(s->peer_fence, 7, 0));
    STEP(s, xh_get_fence_value(s->peer_fence, &value));
    assert_int_equal(value, 7);
    if (s->device.api->api == XH_API_D3D12)
        assert_int_equal(xh_is_gpu_fence(s->peer_fence), s->device.can_share && !on_cpu);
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
    sweep(play_gpu_fences, NULL);
    sweep(play_cpu_fences, NULL);
}

static void play_handover(scene *s)
{
    if (!s->device.can_share)
        return;
    create_peer(s);
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, s->device.api->create_queue(&s->device, s->peer, true, &s->second_queue));
    STEP(s, xh_create_fence_pair(s->allocator, s->peer, NULL, &s->fence, &s->peer_fence));
    STEP(s, xh_create_texture_pair(s->allocator, s->peer, &picture, NULL, &s->held[0], &s->held[1]));
    const xh_handover_item ours = {s->held[0], XH_STATE_UNDEFINED}, theirs = {s->held[1], XH_STATE_COMMON};
    QUEUE_STEP(s, xh_release(s->queue, &(xh_handover_desc){&ours, 1, s->fence, 1}));
    QUEUE_STEP(s, xh_acquire(s->second_queue, &(xh_handover_desc){&theirs, 1, s->peer_fence, 1}));
    QUEUE_STEP(s, xh_release(s->second_queue, &(xh_handover_desc){&theirs, 1, s->peer_fence, 2}));
    QUEUE_STEP(s, xh_wait_fence(s->peer_fence, 2, XH_WAIT_FOREVER));
}

static void hand_overs(void **state)
{
    (void)state;
    sweep(play_handover, NULL);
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
        cmocka_unit_test(a_buffer_that_both_sides_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
