/* What the backend creates can be copied to and from under Windows' rules, which vkd3d does not check. */
#include "support/d3d12_fixture.h"
#include "support/random.h"

typedef struct copier {
    xh_queue *queue;
    xh_uploader *uploader;
} copier;

static copier start_copying(sim_fixture *f, D3D12_COMMAND_LIST_TYPE type)
{
    copier c = {0};
    assert_ok(
        xh_d3d12_create_queue(f->allocator, &(xh_d3d12_queue_desc){.queue = sim_d3d12_queue(f->gpu, type)}, &c.queue));
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = c.queue}, &c.uploader));
    return c;
}

static void stop_copying(copier c)
{
    xh_destroy_uploader(c.uploader);
    xh_destroy_queue(c.queue);
}

static void submit(copier c)
{
    xh_ticket ticket;
    assert_ok(xh_submit_uploads(c.uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, 0));
}

static void a_buffer_of_any_access_makes_the_round_trip(void **state)
{
    (void)state;
    enum {
        SIZE = 1000
    };
    for (sim_d3d12_model model = 0; model < SIM_D3D12_MODEL_COUNT; model++) {
        sim_fixture f = start(model);
        const copier c = start_copying(&f, D3D12_COMMAND_LIST_TYPE_DIRECT);
        for (uint32_t way = 0; way < 4 * 3 * 4 * 2; way++) {
            const xh_allocation_desc desc = {.access = (xh_access)(way % 4),
                                             .location = (xh_location)(way / 4 % 3),
                                             .placement = (xh_placement)(way / 12 % 4)};
            xh_allocation *buffer = add_buffer(&f, SIZE, way / 48 ? XH_BUFFER_VERTEX : 0, desc);
            uint8_t *sent = random_bytes(way, SIZE);
            uint8_t received[SIZE];
            assert_ok(xh_upload_buffer(c.uploader, buffer, NULL, sent, SIZE));
            assert_ok(xh_read_back_buffer(c.uploader, buffer, NULL, received, SIZE));
            submit(c);
            assert_same_bytes(sim_d3d12_bytes(xh_d3d12_resource(buffer)) + xh_get_info(buffer).buffer_offset, sent,
                              SIZE);
            assert_same_bytes(received, sent, SIZE);
            free(sent);
        }
        stop_copying(c);
        finish(&f);
    }
}

static void writes_to_the_same_bytes_are_ordered(void **state)
{
    (void)state;
    for (uint32_t way = 0; way < 4; way++) {
        sim_fixture f = start(SIM_D3D12_TIER_2);
        const copier c = start_copying(&f, D3D12_COMMAND_LIST_TYPE_DIRECT);
        const xh_allocation_desc desc = {.access = way % 2 ? XH_ACCESS_READ : XH_ACCESS_NONE, .can_alias = way / 2};
        xh_allocation *buffer = add_buffer(&f, 4096, 0, desc), *alias = NULL;
        const char *bytes = (const char *)sim_d3d12_bytes(xh_d3d12_resource(buffer));
        sim_allow_aliasing(true);
        if (desc.can_alias)
            assert_ok(xh_alias_buffer(buffer, 0, &(xh_buffer_desc){4096}, &alias));
        sim_allow_aliasing(false);
        assert_ok(xh_upload_buffer(c.uploader, buffer, NULL, "one", 4));
        assert_ok(xh_upload_buffer(c.uploader, alias ? alias : buffer, NULL, "two", 4));
        submit(c);
        assert_string_equal(bytes + xh_get_info(buffer).buffer_offset, "two");
        xh_free(alias);
        stop_copying(c);
        finish(&f);
    }
}

static void a_texture_of_any_format_makes_the_round_trip_on_any_queue(void **state)
{
    (void)state;
    static const D3D12_COMMAND_LIST_TYPE types[] = {D3D12_COMMAND_LIST_TYPE_DIRECT, D3D12_COMMAND_LIST_TYPE_COMPUTE,
                                                    D3D12_COMMAND_LIST_TYPE_COPY};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        sim_fixture f = start(SIM_D3D12_NEWEST);
        const copier c = start_copying(&f, types[i]);
        for (xh_format format = 1; format < XH_FORMAT_NV12; format++) {
            const xh_format_info *info = xh_get_format_info(format);
            if (info->has_depth && types[i] != D3D12_COMMAND_LIST_TYPE_DIRECT)
                continue;
            xh_allocation *texture = add_texture(&f, SQUARE(20, .format = format, .layers = 2, .mips = 3), DEFAULTS);
            const size_t blocks = info->block_side == 1 ? 20 * 20 + 10 * 10 + 5 * 5 : 5 * 5 + 3 * 3 + 2 * 2;
            const size_t size = 2 * blocks * info->block_bytes;
            const xh_texture_transfer all = {.mips = XH_ALL_MIPS};
            uint8_t *sent = random_bytes(format, size);
            for (size_t at = 3; format == XH_FORMAT_D24_UNORM_S8_UINT && at < size; at += 4)
                sent[at] = 0; /* which the uploader would do */
            uint8_t *received = checked_calloc(size, 1);
            assert_ok(xh_upload_texture(c.uploader, texture, &all, sent, size));
            submit(c);
            assert_ok(xh_read_back_texture(c.uploader, texture, &all, received, size));
            submit(c);
            assert_same_bytes(sim_d3d12_bytes(xh_d3d12_resource(texture)), sent, size);
            assert_same_bytes(received, sent, size);
            free(received);
            free(sent);
        }
        stop_copying(c);
        finish(&f);
    }
}

static void a_placed_target_is_discarded_before_a_partial_upload(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    const copier c = start_copying(&f, D3D12_COMMAND_LIST_TYPE_DIRECT);
    xh_allocation *target = add_texture(&f, SQUARE(16, TARGET), DEFAULTS);
    const xh_texture_transfer corner = {.width = 1, .height = 1, .before = XH_STATE_UNDEFINED};
    assert_ok(xh_upload_texture(c.uploader, target, &corner, "RGBA", 4));
    submit(c);
    assert_memory_equal(sim_d3d12_bytes(xh_d3d12_resource(target)), "RGBA", 4);
    assert_int_equal(facts_of(target).state, D3D12_RESOURCE_STATE_RENDER_TARGET);
    stop_copying(c);
    finish(&f);
}

static D3D12_RESOURCE_DESC one_texel(D3D12_RESOURCE_FLAGS flags)
{
    return (D3D12_RESOURCE_DESC){.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                 .Width = 1,
                                 .Height = 1,
                                 .DepthOrArraySize = 1,
                                 .Format = DXGI_FORMAT_R8G8B8A8_UNORM,
                                 .SampleDesc = {1, 0},
                                 .Flags = flags};
}

static void a_texture_created_in_a_state_is_not_taken_for_common(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    const copier c = start_copying(&f, D3D12_COMMAND_LIST_TYPE_DIRECT);
    const xh_d3d12_resource_desc desc = {one_texel(D3D12_RESOURCE_FLAG_NONE), D3D12_RESOURCE_STATE_COPY_DEST};
    xh_allocation *texture = add_native(&f, desc, DEFAULTS);
    xh_texture_transfer transfer = {.after = XH_STATE_READ};
    for (; transfer.before <= XH_STATE_UNDEFINED; transfer.before++)
        assert_fails(xh_upload_texture(c.uploader, texture, &transfer, "RGBA", 4), XH_ERROR_INVALID_ARGUMENT, "before");
    transfer.before = XH_STATE_COPY_DESTINATION;
    assert_ok(xh_upload_texture(c.uploader, texture, &transfer, "RGBA", 4));
    submit(c);
    assert_ok(xh_upload_texture(c.uploader, texture, NULL, "ABGR", 4));
    submit(c);
    assert_memory_equal(sim_d3d12_bytes(xh_d3d12_resource(texture)), "ABGR", 4);
    assert_int_equal(facts_of(texture).state, xh_d3d12_state(XH_STATE_READ));
    stop_copying(c);
    finish(&f);
}

static void a_texture_with_simultaneous_access_starts_each_list_in_common(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    const copier c = start_copying(&f, D3D12_COMMAND_LIST_TYPE_DIRECT);
    const xh_d3d12_resource_desc desc = {
        one_texel(D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS | D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET)};
    xh_allocation *texture = add_native(&f, desc, DEFAULTS);
    char received[4];
    assert_ok(xh_upload_texture(c.uploader, texture, NULL, "RGBA", 4));
    submit(c);
    assert_ok(xh_read_back_texture(c.uploader, texture, NULL, received, 4));
    submit(c);
    assert_memory_equal(received, "RGBA", 4);
    assert_int_equal(sim_calls(&f.gpu->driver, "DiscardResource"), 1);
    stop_copying(c);
    finish(&f);
}

static sim_fixture start_wrapped(void)
{
    sim_fixture f = {.gpu = sim_d3d12_open(SIM_D3D12_TIER_2)};
    xh_d3d12_allocator_desc desc = sim_d3d12_allocator_desc(f.gpu);
    desc.device = f.gpu->wrapper;
    assert_ok(xh_d3d12_create_allocator(&desc, &f.allocator));
    return f;
}

static void a_wrapped_device_copies_on_a_bare_queue(void **state)
{
    (void)state;
    sim_fixture f = start_wrapped();
    const copier c = start_copying(&f, D3D12_COMMAND_LIST_TYPE_DIRECT);
    xh_allocation *buffer = add_buffer(&f, 8, 0, DEFAULTS);
    assert_ok(xh_upload_buffer(c.uploader, buffer, NULL, "wrapped", 8));
    submit(c);
    assert_same_bytes(sim_d3d12_bytes(xh_d3d12_resource(buffer)), "wrapped", 8);
    stop_copying(c);
    finish(&f);
}

static void a_bare_queue_is_refused_unless_it_is_known_to_run_the_lists(void **state)
{
    (void)state;
    sim_fixture f = start_wrapped();
    const xh_d3d12_queue_desc desc = {.queue = sim_d3d12_queue(f.gpu, D3D12_COMMAND_LIST_TYPE_DIRECT)};
    xh_queue *queue = NULL;
    static const struct {
        const char *name;
        uint32_t skipped;
    } calls[] = {{"GetDevice", 0}, {"CreateCommandAllocator", 0}, {"CreateCommandList", 0}, {"GetDevice", 1}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        sim_refuse_calls(&f.gpu->driver, calls[i].name, calls[i].skipped, 1, SIM_OUT_OF_DEVICE_MEMORY);
        assert_fails(xh_d3d12_create_queue(f.allocator, &desc, &queue), XH_ERROR_OUT_OF_DEVICE_MEMORY, calls[i].name);
    }
    f.gpu->config.wraps_lists = true;
    assert_fails(xh_d3d12_create_queue(f.allocator, &desc, &queue), XH_ERROR_DEVICE_MISMATCH, "desc.queue");
    assert_null(queue);
    finish(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_of_any_access_makes_the_round_trip),
        cmocka_unit_test(writes_to_the_same_bytes_are_ordered),
        cmocka_unit_test(a_texture_of_any_format_makes_the_round_trip_on_any_queue),
        cmocka_unit_test(a_placed_target_is_discarded_before_a_partial_upload),
        cmocka_unit_test(a_texture_created_in_a_state_is_not_taken_for_common),
        cmocka_unit_test(a_texture_with_simultaneous_access_starts_each_list_in_common),
        cmocka_unit_test(a_wrapped_device_copies_on_a_bare_queue),
        cmocka_unit_test(a_bare_queue_is_refused_unless_it_is_known_to_run_the_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
