/* Windows' rules, which vkd3d does not check: states, residency, and the two ends of a copy. */
#include "sim/d3d12.h"

#include "support/d3d12_descs.h"
#include "support/sim_fixture.h"

static sim_fixture *open_fixture(void)
{
    return sim_fixture_open_d3d12(SIM_D3D12_TIER_2, (xh_allocator_settings){.block_size = 4 * MIB});
}

static void slices_stay_in_their_buffer_only_by_way_of_another(void **state)
{
    (void)state;
    sim_fixture *s = open_fixture();
    allocation_set c = create_buffer_set(s->allocator, 64, KIB, DESC(.placement = XH_PLACEMENT_SLICE));
    thin_out(&c, 2);
    mark_set(s, &c);
    assert_int_equal(defragment(s->allocator, NULL, copy_like_the_gpu, s).moves, 0);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), NULL, NULL).moves, 16);
    assert_int_equal(((sim_d3d12 *)s->gpu)->copied_bytes, 2 * (16 * KIB));
    assert_int_equal(s->driver->live_memories, 1);
    check_marks(s, &c);
    free_set(&c);
    sim_fixture_close(s);
}

static void nothing_moves_out_of_eviction_or_into_it(void **state)
{
    (void)state;
    sim_fixture *s = open_fixture();
    allocation_set c = create_buffer_set(s->allocator, 6, 2 * MIB, NULL);
    thin_out(&c, 2);
    mark_set(s, &c);
    assert_ok(xh_evict(c.items[0]));
    ID3D12Heap *evicted = xh_d3d12_heap(c.items[0]);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), NULL, NULL).moves, 1);
    assert_ptr_equal(xh_d3d12_heap(c.items[0]), evicted);
    assert_ptr_equal(xh_d3d12_heap(c.items[1]), xh_d3d12_heap(c.items[2]));
    assert_int_equal(sim_d3d12_inspect_heap(evicted).residency, 0);
    check_marks(s, &c);
    free_set(&c);
    sim_fixture_close(s);
}

static void an_address_holds_a_buffer_in_place(void **state)
{
    (void)state;
    keeps_defaults = true;
    sim_fixture *s = open_fixture();
    allocation_set c = create_buffer_set(s->allocator, 8, 64 * KIB, DESC(.placement = XH_PLACEMENT_SLICE));
    thin_out(&c, 8);
    const uint64_t address = xh_gpu_address(c.items[0]);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), NULL, NULL).moves, 0);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue, .move_addressed = true), NULL, NULL).moves, 1);
    assert_int_equal(xh_gpu_address(c.items[0]), address - 7 * (64 * KIB));
    free_set(&c);
    sim_fixture_close(s);
    keeps_defaults = false;
}

static void move_target(sim_fixture *s, DXGI_FORMAT format, UINT samples, xh_state state)
{
    const bool is_depth = state == XH_STATE_DEPTH_WRITE;
    xh_d3d12_resource_desc native = native_texture(128, is_depth ? D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL
                                                                 : D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
    native.resource.Format = format;
    native.resource.SampleDesc.Count = samples;
    native.initial_state = xh_d3d12_state(state);
    allocation_set c = {checked_calloc(4, sizeof(xh_allocation *)), 4};
    for (size_t i = 0; i < c.count; i++)
        assert_ok(
            xh_d3d12_create_resource(s->allocator, &native, DESC(.placement = XH_PLACEMENT_SUBALLOCATED), &c.items[i]));
    thin_out(&c, 4);
    mark_set(s, &c);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), tell_state, &state).moves, 1);
    assert_int_equal(sim_d3d12_inspect(xh_d3d12_resource(c.items[0])).state, native.initial_state);
    check_marks(s, &c);
    free_set(&c);
    xh_trim(s->allocator);
}

static void targets_arrive_in_their_state(void **state)
{
    (void)state;
    sim_fixture *s = sim_fixture_open_d3d12(SIM_D3D12_TIER_1, (xh_allocator_settings){.block_size = 32 * MIB});
    move_target(s, DXGI_FORMAT_R8G8B8A8_UNORM, 1, XH_STATE_RENDER_TARGET);
    move_target(s, DXGI_FORMAT_R8G8B8A8_UNORM, 4, XH_STATE_RENDER_TARGET);
    move_target(s, DXGI_FORMAT_D24_UNORM_S8_UINT, 1, XH_STATE_DEPTH_WRITE);
    sim_fixture_close(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_stay_in_their_buffer_only_by_way_of_another),
        cmocka_unit_test(nothing_moves_out_of_eviction_or_into_it),
        cmocka_unit_test(an_address_holds_a_buffer_in_place),
        cmocka_unit_test(targets_arrive_in_their_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
