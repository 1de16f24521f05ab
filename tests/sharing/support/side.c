#include "side.h"

#include "stand_in.h"

side open_side(fixture *r)
{
    side opened = {.fixture = r};
#if XH_VULKAN
    if (r->api == XH_API_VULKAN) {
        const xh_vk_queue_desc desc = {.queue = r->vulkan->graphics.queue, .family = r->vulkan->graphics.family};
        assert_ok(xh_vk_create_queue(r->allocator, &desc, &opened.queue));
    }
#endif
#if XH_D3D12
    if (r->api == XH_API_D3D12)
        assert_ok(xh_d3d12_create_queue(r->allocator, &(xh_d3d12_queue_desc){.queue = r->d3d12->queue}, &opened.queue));
#endif
    return opened;
}

void close_side(side *s)
{
    fixture_wait(s->fixture);
    xh_destroy_queue(s->queue);
    xh_destroy_fence(s->fence);
    *s = (side){0};
}

void open_sides(fixture *first_fixture, fixture *second_fixture, side *first, side *second)
{
    *first = open_side(first_fixture);
    *second = open_side(second_fixture);
    assert_ok(
        xh_create_fence_pair(first_fixture->allocator, second_fixture->allocator, NULL, &first->fence, &second->fence));
}

void tell_fixture(fixture *r, xh_state state)
{
#if XH_VULKAN
    r->vulkan_layout = xh_vk_layout(state);
#endif
#if XH_D3D12
    r->d3d12_state = xh_d3d12_state(state);
#endif
}

void release_from(const side *s, xh_allocation *allocation, xh_state state, uint64_t value)
{
    const xh_handover_item item = {allocation, state};
    assert_ok(xh_release(s->queue, &(xh_handover_desc){&item, 1, .fence = s->fence, .value = value}));
    tell_fixture(s->fixture, XH_STATE_COMMON);
}

void acquire_into(const side *s, xh_allocation *allocation, xh_state state, uint64_t value)
{
    const xh_handover_item item = {allocation, state};
    assert_ok(xh_acquire(s->queue, &(xh_handover_desc){&item, 1, .fence = s->fence, .value = value}));
    tell_fixture(s->fixture, state);
}

void send_contents(const side *from, xh_allocation *source, const side *to, xh_allocation *destination)
{
    static uint64_t seed;
    uint64_t value = 0;
    assert_ok(xh_get_fence_value(from->fence, &value));
    fixture_fill(from->fixture, source, ++seed);
    release_from(from, source, XH_STATE_COMMON, value + 1);
    acquire_into(to, destination, XH_STATE_COMMON, value + 1);
    fixture_wait(to->fixture);
    fixture_check(to->fixture, destination, seed);
}

fixture *open_vulkan(void)
{
    stand_in_install();
    return fixture_open((fixture_options){.api = XH_API_VULKAN});
}

bool shares_through_vulkan(const fixture *r)
{
#ifdef _WIN32
    (void)r;
    return false;
#else
    return r->api == XH_API_D3D12;
#endif
}

int run_sharing_tests(fixture_test *tests, size_t count, int argc, char **argv)
{
    stand_in_install();
    fixture_need_vulkan_sharing();
    return fixture_run(tests, count, false, argc, argv);
}
