/* The fence and the hand-over, between a real device of either API and a Vulkan one. */
#include "support/side.h"

static const xh_texture_desc picture = {.width = 37, .height = 21, .format = XH_FORMAT_RGBA8_UNORM};

#define LONG_ENOUGH (30000 * MILLISECOND)

static uint64_t value_of(xh_fence *fence)
{
    uint64_t value = 0;
    assert_ok(xh_get_fence_value(fence, &value));
    return value;
}

typedef struct waiter {
    xh_fence *fence;
    xh_result result;
} waiter;

static void wait_for_twelve(void *context)
{
    waiter *own = context;
    own->result = xh_wait_fence(own->fence, 12, LONG_ENOUGH);
}

static void both_sides_see_one_rising_value(fixture *r)
{
    fixture *other = open_vulkan();
    for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
        xh_fence *first = NULL, *second = NULL;
        assert_ok(xh_create_fence_pair(r->allocator, other->allocator, &(xh_fence_desc){5, on_cpu}, &first, &second));
        assert_false(on_cpu && xh_is_gpu_fence(first));
        assert_int_equal(xh_vk_semaphore(second) != VK_NULL_HANDLE, xh_is_gpu_fence(second));
        assert_int_equal(value_of(second), 5);
        assert_ok(xh_wait_fence(second, 5, 0));
        assert_fails(xh_wait_fence(first, 6, 0), XH_ERROR_TIMEOUT, "value 6");
        assert_fails(xh_wait_fence(second, 6, 2 * MILLISECOND), XH_ERROR_TIMEOUT, "value 6");
        assert_ok(xh_signal_fence(second, 9));
        assert_int_equal(value_of(first), 9);
        assert_fails(xh_signal_fence(first, 9), XH_ERROR_INVALID_ARGUMENT, "must rise");
        assert_fails(xh_signal_fence(first, UINT64_MAX), XH_ERROR_INVALID_ARGUMENT, "UINT64_MAX");

        waiter sleeper = {second, XH_ERROR_DRIVER};
        test_thread *thread = thread_start(wait_for_twelve, &sleeper);
        assert_ok(xh_signal_fence(first, 11));
        thread_yield();
        assert_ok(xh_signal_fence(first, 12));
        thread_join(thread);
        assert_ok(sleeper.result);

        xh_share_record record;
        assert_fails(xh_export_fence(second, &record), XH_ERROR_NOT_SHARED, "imported");
        xh_destroy_fence(first);
        assert_int_equal(value_of(second), 12);
        xh_destroy_fence(second);
    }
    fixture_close(other);
}

static void only_a_fence_is_opened_as_one(fixture *r)
{
    xh_fence *fence = NULL;
    xh_allocation *texture = fixture_texture(r, &picture, &(xh_allocation_desc){.shared = true});
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    assert_fails(xh_import_fence(r->allocator, &record, &fence), XH_ERROR_INVALID_HANDLE, "xh_import");
    xh_close_record(&record);
    xh_free(texture);

    record = (xh_share_record){.handle_type = XH_HANDLE_CPU_FENCE, .handle = open_other_handle()};
    const uint32_t handles = count_open_handles();
    assert_fails(xh_import_fence(r->allocator, &record, &fence), XH_ERROR_INVALID_HANDLE, "handle");
    assert_null(fence);
    assert_int_equal(count_open_handles(), handles);
    xh_close_record(&record);
}

static void other_programs_inherit_no_exported_handle(fixture *r)
{
    xh_fence *fence = NULL;
    xh_allocation *texture = fixture_texture(r, &picture, &(xh_allocation_desc){.shared = true});
    xh_share_record records[2];
    assert_ok(xh_create_fence(r->allocator, NULL, &fence));
    assert_ok(xh_export(texture, &records[0]));
    assert_ok(xh_export_fence(fence, &records[1]));
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        assert_false(is_inherited(records[i].handle));
        xh_close_record(&records[i]);
    }
    xh_destroy_fence(fence);
    xh_free(texture);
}

static void a_timed_out_acquire_has_done_nothing(fixture *r)
{
    fixture *other = open_vulkan();
    side reader = open_side(r), writer = open_side(other);
    assert_ok(xh_create_fence_pair(r->allocator, other->allocator, &(xh_fence_desc){.on_cpu = true}, &reader.fence,
                                   &writer.fence));
    xh_allocation *read = NULL, *written = NULL;
    assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &picture, NULL, &read, &written));
    const xh_handover_item item = {read, XH_STATE_READ};
    assert_fails(xh_acquire(reader.queue, &(xh_handover_desc){&item, 1, reader.fence, 1, 2 * MILLISECOND}),
                 XH_ERROR_TIMEOUT, "value 1");
    send_contents(&writer, written, &reader, read);
    close_side(&reader), close_side(&writer);
    xh_free(read), xh_free(written);
    fixture_close(other);
}

static void the_gpu_waits_and_the_cpu_does_not(fixture *r)
{
    fixture *other = open_vulkan();
    xh_share_support support;
    assert_ok(xh_can_share_texture(r->allocator, other->allocator, &picture, &support));
    if (!support.gpu_fence)
        fixture_close(other);
    skip_unless(support.gpu_fence, "the driver shares no timeline semaphore");
    side first, second;
    open_sides(r, other, &first, &second);
    xh_allocation *own = NULL, *theirs = NULL;
    assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &picture, NULL, &own, &theirs));
    fixture_fill(other, theirs, 3);

    /* The whole chain is queued behind a value that nobody has signalled. */
    assert_ok(xh_acquire(second.queue, &(xh_handover_desc){.fence = second.fence, .value = 1}));
    release_from(&second, theirs, XH_STATE_COMMON, 2);
    acquire_into(&first, own, XH_STATE_COPY_SOURCE, 2);
    assert_ok(xh_release(first.queue, &(xh_handover_desc){.fence = first.fence, .value = 3}));
    assert_fails(xh_wait_fence(second.fence, 2, 20 * MILLISECOND), XH_ERROR_TIMEOUT, "value 2");
    assert_fails(xh_signal_fence(first.fence, 3), XH_ERROR_IN_USE, "on its way");
    assert_ok(xh_signal_fence(first.fence, 1));
    assert_ok(xh_wait_fence(second.fence, 3, LONG_ENOUGH));
    fixture_check(r, own, 3);
    close_side(&first), close_side(&second);
    xh_free(own), xh_free(theirs);
    fixture_close(other);
}

static void a_queue_that_waits_for_a_dead_peer_can_be_destroyed(fixture *r)
{
    side own = open_side(r);
    assert_ok(xh_create_fence(r->allocator, NULL, &own.fence));
    const xh_handover_item item = {fixture_texture(r, &picture, &(xh_allocation_desc){.shared = true}),
                                   XH_STATE_COMMON};
    release_from(&own, item.allocation, XH_STATE_UNDEFINED, 1);
    const xh_result result = xh_acquire(own.queue, &(xh_handover_desc){&item, 1, own.fence, 2, 20 * MILLISECOND});
    assert_int_equal(result, xh_is_gpu_fence(own.fence) ? XH_OK : XH_ERROR_TIMEOUT);
    xh_free(item.allocation);
    xh_destroy_queue(own.queue);
    assert_int_equal(strstr(r->log, "no peer signalled") != NULL, result == XH_OK);
    xh_destroy_fence(own.fence);
}

static void several_items_cross_with_default_states(fixture *r)
{
    fixture *other = open_vulkan();
    side sides[2];
    open_sides(r, other, &sides[0], &sides[1]);
    xh_handover_item items[2][3];
    for (uint32_t i = 0; i < 3; i++) {
        assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &picture, NULL, &items[0][i].allocation,
                                         &items[1][i].allocation));
        fixture_fill(r, items[0][i].allocation, i);
        items[0][i].state = XH_STATE_COMMON;
        items[1][i].state = XH_STATE_AUTO;
    }
    assert_ok(xh_release(sides[0].queue, &(xh_handover_desc){items[0], 3, sides[0].fence, .value = 1}));
    assert_ok(xh_acquire(sides[1].queue, &(xh_handover_desc){items[1], 3, sides[1].fence, .value = 1}));
    other->vulkan_layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    for (uint32_t i = 0; i < 3; i++) {
        fixture_check(other, items[1][i].allocation, i);
        assert_ok(xh_set_texture_state(items[1][i].allocation, XH_STATE_READ));
    }
    assert_ok(xh_release(sides[1].queue, &(xh_handover_desc){items[1], 3, sides[1].fence, .value = 2}));
    assert_ok(xh_acquire(sides[0].queue, &(xh_handover_desc){items[0], 3, sides[0].fence, .value = 2}));
    close_side(&sides[0]), close_side(&sides[1]);
    for (uint32_t i = 0; i < 3; i++) {
        fixture_check(r, items[0][i].allocation, i);
        xh_free(items[0][i].allocation), xh_free(items[1][i].allocation);
    }
    fixture_close(other);
}

static void wrong_hand_overs_are_refused(fixture *r)
{
    fixture *other = open_vulkan();
    side own, theirs;
    open_sides(r, other, &own, &theirs);
    xh_allocation *texture = NULL, *view = NULL, *private_one = fixture_texture(r, &picture, NULL);
    assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &picture, NULL, &texture, &view));
    xh_handover_item item = {private_one, XH_STATE_COMMON};
    xh_handover_desc handover = {&item, 1, own.fence, .value = 1};
    assert_fails(xh_release(own.queue, &handover), XH_ERROR_NOT_SHARED, "items[0]");
    item.allocation = view;
    assert_fails(xh_release(own.queue, &handover), XH_ERROR_INVALID_ARGUMENT, "queue's allocator");
    assert_fails(xh_release(theirs.queue, &handover), XH_ERROR_INVALID_ARGUMENT, "handover.fence");
    item = (xh_handover_item){texture, XH_STATE_RENDER_TARGET};
    assert_fails(xh_release(own.queue, &handover), XH_ERROR_INVALID_ARGUMENT, "state");
    item.state = XH_STATE_UNDEFINED;
    assert_fails(xh_acquire(own.queue, &handover), XH_ERROR_INVALID_ARGUMENT, "state");
    assert_ok(xh_release(own.queue, &handover));
    assert_fails(xh_release(own.queue, &handover), XH_ERROR_INVALID_ARGUMENT, "handover.value");
    item = (xh_handover_item){view, XH_STATE_AUTO};
    assert_fails(xh_release(theirs.queue, &(xh_handover_desc){&item, 1, theirs.fence, .value = 2}),
                 XH_ERROR_INVALID_ARGUMENT, "state is needed");
    assert_fails(xh_acquire(own.queue, &(xh_handover_desc){.value = 1}), XH_ERROR_INVALID_ARGUMENT, "handover.fence");
    assert_fails(xh_acquire(NULL, &handover), XH_ERROR_INVALID_ARGUMENT, "queue");
    close_side(&own), close_side(&theirs);
    xh_free(texture), xh_free(view), xh_free(private_one);
    fixture_close(other);
}

static void barriers_go_into_the_callers_commands(fixture *r)
{
    fixture *other = open_vulkan();
    side from, to;
    open_sides(r, other, &from, &to);
    xh_allocation *texture = NULL, *view = NULL;
    assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &picture, NULL, &texture, &view));
    const uint32_t family = r->vulkan->graphics.family;
    r->vulkan_layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    other->vulkan_layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    fixture_fill(r, texture, 4);
    assert_ok(xh_vk_record_release(fixture_begin_vulkan(r), family, texture, r->vulkan_layout));
    fixture_submit(r);
    assert_ok(xh_release(from.queue, &(xh_handover_desc){.fence = from.fence, .value = 1}));

    assert_ok(xh_acquire(to.queue, &(xh_handover_desc){.fence = to.fence, .value = 1}));
    VkCommandBuffer commands = fixture_begin_vulkan(other);
    assert_fails(xh_vk_record_acquire(commands, family, view, VK_IMAGE_LAYOUT_UNDEFINED), XH_ERROR_INVALID_ARGUMENT,
                 "layout");
    assert_fails(xh_vk_record_acquire(commands, 99, view, other->vulkan_layout), XH_ERROR_INVALID_ARGUMENT,
                 "queue_family");
    assert_ok(xh_vk_record_acquire(commands, family, view, other->vulkan_layout));
    fixture_submit(other);
    fixture_check(other, view, 4);
    close_side(&from), close_side(&to);
    xh_free(texture), xh_free(view);
    fixture_close(other);
}

SHARING_MAIN(FIXTURE_TEST(both_sides_see_one_rising_value), FIXTURE_TEST(only_a_fence_is_opened_as_one),
             FIXTURE_TEST(other_programs_inherit_no_exported_handle),
             FIXTURE_TEST(a_timed_out_acquire_has_done_nothing), FIXTURE_TEST(the_gpu_waits_and_the_cpu_does_not),
             FIXTURE_TEST(a_queue_that_waits_for_a_dead_peer_can_be_destroyed),
             FIXTURE_TEST(several_items_cross_with_default_states), FIXTURE_TEST(wrong_hand_overs_are_refused),
             VULKAN_TEST(barriers_go_into_the_callers_commands))
