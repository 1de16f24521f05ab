/* The route that D3D12 takes on Windows, on a simulated runtime with Windows' rules for states. Two allocators share
 * one device. */
#include "sim/d3d12_objects.h"
#include "support/os.h"

static const xh_allocation_desc shared = {.shared = true};
static const xh_texture_desc picture = {
    .width = 30, .height = 20, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_SAMPLED};

typedef struct pair {
    sim_d3d12 *gpu;
    xh_allocator *from, *to;
    uint32_t handles;
} pair;

static pair open_pair(void)
{
    sim_d3d12_config config = sim_d3d12_config_of(SIM_D3D12_NEWEST);
    config.luid = 0x77;
    sim_d3d12 *gpu = sim_d3d12_create(&config);
    sim_d3d12_add_handles(gpu);
    return (pair){gpu, sim_d3d12_allocator(gpu, NULL), sim_d3d12_allocator(gpu, NULL), count_open_handles()};
}

static void close_pair(const pair *p)
{
    assert_int_equal(xh_destroy_allocator(p->to), 0);
    sim_d3d12_close(p->gpu, p->from);
    assert_int_equal(count_open_handles(), p->handles);
}

static sim_d3d12_resource_facts facts_of(const xh_allocation *allocation)
{
    return sim_d3d12_inspect(xh_d3d12_resource(allocation));
}

static void shared_means_committed_in_a_default_heap(void **state)
{
    (void)state;
    const pair p = open_pair();
    xh_allocation *made[2] = {NULL, NULL}, *view = NULL;
    const xh_buffer_desc buffer = {.size = 300, .usage = XH_BUFFER_UNIFORM};
    assert_ok(xh_create_texture(p.from, &picture, &shared, &made[0]));
    assert_ok(xh_create_buffer(p.from, &buffer,
                               &(xh_allocation_desc){.shared = true, .access = XH_ACCESS_WRITE_OR_STAGE}, &made[1]));
    for (int i = 0; i < 2; i++) {
        const sim_d3d12_resource_facts facts = facts_of(made[i]);
        assert_true(facts.is_committed && facts.state == D3D12_RESOURCE_STATE_COMMON &&
                    facts.desc.Alignment % (64 * KIB) == 0);
        assert_int_equal(facts.heap.desc.Properties.Type, D3D12_HEAP_TYPE_DEFAULT);
        assert_int_equal(facts.heap.desc.Flags & (D3D12_HEAP_FLAG_SHARED | D3D12_HEAP_FLAG_CREATE_NOT_ZEROED),
                         D3D12_HEAP_FLAG_SHARED);
        assert_int_equal(facts.desc.Flags & ~(uint32_t)SIM_D3D12_TARGET,
                         i == 0 ? D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS : 0);
        assert_ok(xh_share(made[i], p.to, &view));
        assert_ptr_equal(xh_d3d12_resource(view), xh_d3d12_resource(made[i]));
        xh_free(made[i]), xh_free(view);
    }
    assert_fails(
        xh_create_buffer(p.from, &buffer, &(xh_allocation_desc){.shared = true, .access = XH_ACCESS_WRITE}, &view),
        XH_ERROR_CONFLICT, "desc.access");
    close_pair(&p);
}

static void the_opened_resource_overrules_the_record(void **state)
{
    (void)state;
    const pair p = open_pair();
    xh_allocation *texture = NULL, *view = NULL;
    assert_ok(xh_create_texture(p.from, &picture, &shared, &texture));
    xh_share_record honest;
    assert_ok(xh_export(texture, &honest));
    /* As another program would describe it. */
    honest.d3d12 = (xh_d3d12_facts){0};
    honest.memory_size = 0;
    assert_ok(xh_import(p.to, &honest, NULL, &view));
    xh_free(view);

    xh_share_record lie = honest;
    lie.texture.mips = 2;
    assert_fails(xh_import(p.to, &lie, NULL, &view), XH_ERROR_INVALID_RECORD, "shape");
    lie = honest, lie.texture.format = XH_FORMAT_R32_FLOAT;
    assert_fails(xh_import(p.to, &lie, NULL, &view), XH_ERROR_INVALID_RECORD, "format");
    lie = honest, lie.texture.usage = XH_TEXTURE_STORAGE;
    assert_fails(xh_import(p.to, &lie, NULL, &view), XH_ERROR_INVALID_RECORD, "usage");
    lie = honest, lie.device.luid[0]++;
    assert_fails(xh_import(p.to, &lie, NULL, &view), XH_ERROR_DEVICE_MISMATCH, "luid");
    lie = honest, lie.handle_type = XH_HANDLE_OPAQUE_WIN32, lie.memory_size = MIB;
    assert_fails(xh_import(p.to, &lie, NULL, &view), XH_ERROR_UNSUPPORTED, "on the D3D12 side");
    lie = honest, lie.handle = open_other_handle();
    assert_fails(xh_import(p.to, &lie, NULL, &view), XH_ERROR_INVALID_HANDLE, "OpenSharedHandle");
    xh_close_record(&lie), xh_close_record(&honest);
    xh_free(texture);
    close_pair(&p);
}

static void a_hand_over_passes_through_common(void **state)
{
    (void)state;
    const pair p = open_pair();
    xh_queue *queues[2] = {NULL, NULL};
    const xh_d3d12_queue_desc direct = {.queue = sim_d3d12_queue(p.gpu, D3D12_COMMAND_LIST_TYPE_DIRECT)};
    const xh_d3d12_queue_desc copy = {.queue = sim_d3d12_queue(p.gpu, D3D12_COMMAND_LIST_TYPE_COPY)};
    assert_ok(xh_d3d12_create_queue(p.from, &copy, &queues[0]));
    assert_ok(xh_d3d12_create_queue(p.to, &direct, &queues[1]));
    const xh_texture_desc depth = {
        .width = 8, .height = 8, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_DEPTH_STENCIL};
    xh_handover_item own = {0}, theirs = {0};
    xh_handover_desc here = {&own, 1, .value = 1}, there = {&theirs, 1, .value = 1};
    assert_ok(xh_create_texture_pair(p.from, p.to, &depth, NULL, &own.allocation, &theirs.allocation));
    assert_ok(xh_create_fence_pair(p.from, p.to, NULL, &here.fence, &there.fence));
    assert_non_null(xh_d3d12_fence(there.fence));

    assert_ok(xh_release(queues[0], &here));
    assert_ok(xh_acquire(queues[1], &there));
    assert_int_equal(facts_of(theirs.allocation).state, D3D12_RESOURCE_STATE_DEPTH_WRITE);
    here.value = there.value = 2;
    assert_fails(xh_release(queues[1], &there), XH_ERROR_INVALID_ARGUMENT, "state is needed");
    theirs.state = XH_STATE_DEPTH_WRITE;
    assert_ok(xh_release(queues[1], &there));
    assert_fails(xh_release(queues[1], &(xh_handover_desc){&theirs, 1, there.fence, 3}), XH_ERROR_IN_USE,
                 "released already");
    own.state = XH_STATE_DEPTH_WRITE;
    assert_fails(xh_acquire(queues[0], &here), XH_ERROR_UNSUPPORTED, "type of queue");
    own.state = XH_STATE_AUTO;
    assert_ok(xh_acquire(queues[0], &here));
    assert_int_equal(facts_of(own.allocation).state, D3D12_RESOURCE_STATE_COMMON);
    assert_fails(xh_wait_fence(here.fence, 3, MILLISECOND), XH_ERROR_TIMEOUT, "value 3");
    assert_ok(xh_signal_fence(there.fence, 3));
    assert_ok(xh_wait_fence(here.fence, 3, 0));
    sim_lose_device(&p.gpu->driver);
    assert_fails(xh_wait_fence(here.fence, 4, XH_WAIT_FOREVER), XH_ERROR_DEVICE_LOST, "removed");

    xh_destroy_queue(queues[0]), xh_destroy_queue(queues[1]);
    xh_destroy_fence(here.fence), xh_destroy_fence(there.fence);
    xh_free(own.allocation), xh_free(theirs.allocation);
    close_pair(&p);
}

static void no_failed_call_leaks_a_handle(void **state)
{
    (void)state;
    uint64_t skipped = 0;
    for (bool was_refused = true; was_refused; skipped++) {
        const pair p = open_pair();
        sim_refuse_calls(&p.gpu->driver, NULL, skipped, 1, SIM_OUT_OF_DEVICE_MEMORY);
        xh_allocation *texture = NULL, *view = NULL;
        xh_fence *first = NULL, *second = NULL;
        xh_result result = xh_create_texture_pair(p.from, p.to, &picture, NULL, &texture, &view);
        if (result == XH_OK)
            result = xh_create_fence_pair(p.from, p.to, NULL, &first, &second);
        was_refused = p.gpu->driver.refusals != 0;
        assert_true(result == XH_OK ? xh_is_gpu_fence(second) : was_refused);
        xh_destroy_fence(first), xh_destroy_fence(second);
        xh_free(texture), xh_free(view);
        close_pair(&p);
    }
    assert_true(skipped > 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_means_committed_in_a_default_heap),
        cmocka_unit_test(the_opened_resource_overrules_the_record),
        cmocka_unit_test(a_hand_over_passes_through_common),
        cmocka_unit_test(no_failed_call_leaks_a_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
