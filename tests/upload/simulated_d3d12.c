/* Windows' rules, which vkd3d does not check: promotion and decay, planes, footprints, and targets that need a clear.
 */
#include "sim/d3d12.h"

#include "support/d3d12_descs.h"
#include "upload/support/upload_fixture.h"
#include "upload/support/workout.h"

typedef struct scene {
    sim_d3d12 *gpu;
    xh_allocator *allocator;
    xh_queue *queue;
    xh_queue *copy_queue;
    xh_uploader *uploader;
} scene;

static xh_queue *queue_of(const scene *s, D3D12_COMMAND_LIST_TYPE type)
{
    xh_queue *queue = NULL;
    assert_ok(
        xh_d3d12_create_queue(s->allocator, &(xh_d3d12_queue_desc){.queue = sim_d3d12_queue(s->gpu, type)}, &queue));
    return queue;
}

static scene open_scene(sim_d3d12_model device, D3D12_COMMAND_LIST_TYPE type, bool with_copy_queue)
{
    scene s = {.gpu = sim_d3d12_open(device)};
    s.allocator = sim_d3d12_allocator(s.gpu, NULL);
    s.queue = queue_of(&s, type);
    s.copy_queue = with_copy_queue ? queue_of(&s, D3D12_COMMAND_LIST_TYPE_COPY) : NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){s.queue, s.copy_queue, MIB, false}, &s.uploader));
    return s;
}

static void close_scene(const scene *s)
{
    xh_destroy_uploader(s->uploader);
    xh_destroy_queue(s->queue);
    xh_destroy_queue(s->copy_queue);
    sim_d3d12_close(s->gpu, s->allocator);
}

static xh_allocation *texture_of(const scene *s, xh_texture_desc desc)
{
    xh_allocation *texture = NULL;
    assert_ok(xh_create_texture(s->allocator, &desc, &(xh_allocation_desc){.placement = XH_PLACEMENT_SUBALLOCATED},
                                &texture));
    return texture;
}

static void work_out(const scene *s, uint64_t seed, D3D12_RESOURCE_STATES resting)
{
    workout w = workout_start(s->allocator, seed, ALL_BLOCKS);
    workout_run(&w, s->uploader, 400);
    for (const model *m = w.models; m->desc.width != 0; m++) {
        assert_same_bytes(sim_d3d12_bytes(xh_d3d12_resource(m->allocation)), m->bytes, m->size);
        assert_int_equal(sim_d3d12_inspect(xh_d3d12_resource(m->allocation)).state, resting);
    }
    workout_end(&w);
    close_scene(s);
}

static void every_device_gets_its_data(void **state)
{
    (void)state;
    for (int i = 0; i < 2 * SIM_D3D12_MODEL_COUNT; i++) {
        const scene s = open_scene((sim_d3d12_model)(i / 2), D3D12_COMMAND_LIST_TYPE_DIRECT, i % 2 == 1);
        work_out(&s, (uint64_t)i, xh_d3d12_state(XH_STATE_READ));
    }
}

static void other_queues_name_only_the_states_that_they_may(void **state)
{
    (void)state;
    scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_COMPUTE, true);
    work_out(&s, 1, D3D12_RESOURCE_STATE_COMMON);
    s = open_scene(SIM_D3D12_UMA, D3D12_COMMAND_LIST_TYPE_COPY, false);
    model m = model_of(texture_of(&s, (xh_texture_desc){.width = 4, .height = 4, .format = XH_FORMAT_R8_UNORM}), 1);
    assert_fails(model_upload(s.uploader, &m, XH_STATE_READ, XH_STATE_AUTO), XH_ERROR_UNSUPPORTED, "before");
    model_free(&m);
    work_out(&s, 2, D3D12_RESOURCE_STATE_COMMON);
}

static void depth_and_stencil_planes_keep_apart(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_DIRECT, true);
    for (int format = XH_FORMAT_D16_UNORM; format <= XH_FORMAT_D32_FLOAT_S8_UINT; format++) {
        const xh_texture_desc desc = {.width = 150,
                                      .height = 130,
                                      .layers = 2,
                                      .mips = 3,
                                      .format = (xh_format)format,
                                      .usage = XH_TEXTURE_DEPTH_STENCIL | XH_TEXTURE_SAMPLED};
        model depth = model_of(texture_of(&s, desc), 1);
        assert_ok(model_upload(s.uploader, &depth, XH_STATE_UNDEFINED, XH_STATE_DEPTH_READ));
        if (xh_get_format_info(desc.format)->has_stencil) {
            const model stencil = model_of_stencil(depth.allocation, 2);
            assert_ok(model_upload(s.uploader, &stencil, XH_STATE_AUTO, XH_STATE_AUTO));
            model_check(s.uploader, &stencil);
            free(stencil.bytes);
        }
        model_check(s.uploader, &depth);
        assert_int_equal(sim_d3d12_inspect(xh_d3d12_resource(depth.allocation)).state, D3D12_RESOURCE_STATE_DEPTH_READ);
        model_free(&depth);
    }
    close_scene(&s);
}

static void a_placed_target_is_discarded_before_it_is_filled_in_pieces(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_DIRECT, true);
    const xh_texture_desc desc = {
        .width = 300, .height = 300, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET};
    model m = model_of(texture_of(&s, desc), 3);
    assert_true(xh_get_info(m.allocation).needs_clear);
    assert_ok(model_upload(s.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    model_check(s.uploader, &m);
    assert_int_equal(sim_calls(&s.gpu->driver, "DiscardResource"), 1);
    model_free(&m);
    close_scene(&s);
}

/* The simulation fails a barrier whose StateBefore is not the resource's state. */
static void an_alias_that_is_used_again_is_still_in_its_last_state(void **state)
{
    (void)state;
    for (int is_target = 0; is_target < 2; is_target++) {
        const scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_DIRECT, false);
        const xh_texture_desc desc = {300, 300, .format = XH_FORMAT_RGBA8_UNORM,
                                      .usage = XH_TEXTURE_SAMPLED | (is_target ? XH_TEXTURE_RENDER_TARGET : 0)};
        xh_requirements requirements;
        xh_allocation *memory = NULL, *alias = NULL;
        assert_ok(xh_get_texture_requirements(s.allocator, &desc, &requirements));
        assert_ok(xh_allocate(s.allocator, &requirements, NULL, &memory));
        assert_ok(xh_alias_texture(memory, 0, &desc, &alias));
        model m = model_of(alias, 3);
        for (int use = 1; use <= 3; use++) {
            assert_ok(model_upload(s.uploader, &m, XH_STATE_UNDEFINED, XH_STATE_READ));
            finish_uploads(s.uploader);
            assert_same_bytes(sim_d3d12_bytes(xh_d3d12_resource(alias)), m.bytes, m.size);
            assert_int_equal(sim_calls(&s.gpu->driver, "DiscardResource"), is_target * use);
        }
        model_free(&m);
        xh_free(memory);
        close_scene(&s);
    }
}

static void a_texture_with_a_layout_meets_our_barriers_only_in_common(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_D3D12_NEWEST, D3D12_COMMAND_LIST_TYPE_DIRECT, false);
    xh_d3d12_resource_desc desc = native_texture(16, 0);
    desc.initial_layout = D3D12_BARRIER_LAYOUT_SHADER_RESOURCE;
    xh_allocation *texture = NULL;
    assert_ok(xh_d3d12_create_resource(s.allocator, &desc, NULL, &texture));
    model m = model_of(texture, 1);
    assert_fails(model_upload(s.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_INVALID_ARGUMENT, "before");
    assert_fails(model_upload(s.uploader, &m, XH_STATE_READ, XH_STATE_AUTO), XH_ERROR_UNSUPPORTED, "initial_layout");
    assert_fails(model_upload(s.uploader, &m, XH_STATE_UNDEFINED, XH_STATE_AUTO), XH_ERROR_UNSUPPORTED,
                 "initial_layout");
    assert_fails(model_upload(s.uploader, &m, XH_STATE_COMMON, XH_STATE_READ), XH_ERROR_UNSUPPORTED, "initial_layout");
    assert_fails(xh_set_texture_state(texture, XH_STATE_READ), XH_ERROR_UNSUPPORTED, "initial_layout");

    ID3D12Resource *resource = xh_d3d12_resource(texture);
    sim_d3d12_move_to_common_layout(resource);
    assert_ok(model_upload(s.uploader, &m, XH_STATE_COMMON, XH_STATE_AUTO));
    finish_uploads(s.uploader);
    assert_same_bytes(sim_d3d12_bytes(resource), m.bytes, m.size);
    assert_int_equal(sim_d3d12_inspect(resource).state, D3D12_RESOURCE_STATE_COMMON);
    model_free(&m);
    close_scene(&s);
}

static void other_queues_fill_a_placed_target_in_whole_mips(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_COPY, false);
    const xh_texture_desc desc = {
        .width = 300, .height = 300, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET};
    model m = model_of(texture_of(&s, desc), 3);
    assert_fails(xh_upload_texture(s.uploader, m.allocation, &(xh_texture_transfer){.height = 1}, m.bytes, m.size),
                 XH_ERROR_UNSUPPORTED, "whole mips");
    assert_ok(model_upload(s.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    model_check(s.uploader, &m);
    model_free(&m);
    close_scene(&s);
}

static void what_the_caller_may_have_filled_is_not_taken_for_new(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_DIRECT, true);
    xh_allocation *texture = texture_of(&s, (xh_texture_desc){.width = 2, .height = 2, .format = XH_FORMAT_R8_UNORM});
    xh_allocation *buffer = NULL;
    assert_ok(xh_create_buffer(s.allocator, &(xh_buffer_desc){4, XH_BUFFER_VERTEX}, NULL, &buffer));
    assert_non_null(xh_d3d12_resource(texture));
    assert_non_null(xh_d3d12_resource(buffer));
    assert_fails(xh_upload_texture(s.uploader, texture, &(xh_texture_transfer){.height = 1}, "ab", 2),
                 XH_ERROR_INVALID_ARGUMENT, "before");

    xh_ticket ticket;
    assert_ok(xh_upload_texture(s.uploader, texture, NULL, "abcd", 4));
    assert_ok(xh_upload_buffer(s.uploader, buffer, NULL, "ab", 2));
    assert_ok(xh_submit_uploads(s.uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_memory_equal(sim_d3d12_bytes(xh_d3d12_resource(texture)), "abcd", 4);
    assert_int_equal(ID3D12Fence_GetCompletedValue(xh_d3d12_queue_fence(s.copy_queue)), 0);
    xh_free(buffer);
    xh_free(texture);
    close_scene(&s);
}

static void a_signal_that_fails_after_its_list_is_made_again(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_DIRECT, false);
    model m = model_of(texture_of(&s, (xh_texture_desc){.width = 9, .height = 9, .format = XH_FORMAT_R8_UNORM}), 4);
    xh_ticket ticket;
    assert_ok(model_upload(s.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    sim_refuse_calls(&s.gpu->driver, "Signal", 0, SIM_FOR_GOOD, SIM_OUT_OF_DEVICE_MEMORY);
    assert_ok(xh_submit_uploads(s.uploader, &ticket));
    assert_fails(xh_wait_ticket(ticket, XH_WAIT_FOREVER), XH_ERROR_OUT_OF_DEVICE_MEMORY, "Signal");
    assert_int_equal(xh_trim_uploader(s.uploader), 0);
    sim_refuse_calls(&s.gpu->driver, NULL, 0, 0, SIM_SUCCESS);
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_int_equal(ID3D12Fence_GetCompletedValue(xh_d3d12_queue_fence(s.queue)), ticket.value);
    assert_int_equal(sim_calls(&s.gpu->driver, "ExecuteCommandLists"), 1);
    model_check(s.uploader, &m);
    model_free(&m);
    close_scene(&s);
}

static xh_result round_trip(const scene *s, const model *m, uint8_t *actual)
{
    xh_ticket ticket;
    xh_result result = model_upload(s->uploader, m, XH_STATE_AUTO, XH_STATE_AUTO);
    if (result == XH_OK)
        result = xh_read_back_texture(s->uploader, m->allocation, NULL, actual, m->size);
    if (result == XH_OK)
        result = xh_submit_uploads(s->uploader, &ticket);
    return result == XH_OK ? xh_wait_ticket(ticket, XH_WAIT_FOREVER) : result;
}

static void each_driver_call_fails_in_turn(void **state)
{
    (void)state;
    uint64_t round = 0;
    for (bool refused = true; refused; round++) {
        const bool is_lost = round % 2 == 1;
        const scene s = open_scene(SIM_D3D12_TIER_2, D3D12_COMMAND_LIST_TYPE_DIRECT, true);
        model m =
            model_of(texture_of(&s, (xh_texture_desc){.width = 300, .height = 300, .format = XH_FORMAT_R8_UNORM}), 5);
        uint8_t *actual = checked_calloc(1, m.size);
        sim_refuse_calls(&s.gpu->driver, NULL, round / 2, 1, is_lost ? SIM_DEVICE_LOST : SIM_OUT_OF_DEVICE_MEMORY);
        const xh_result result = round_trip(&s, &m, actual);
        refused = s.gpu->driver.refusals != 0;
        if (is_lost) {
            assert_int_equal(result, XH_ERROR_DEVICE_LOST);
        } else {
            assert_ok(result == XH_OK ? result : round_trip(&s, &m, actual));
            assert_same_bytes(actual, m.bytes, m.size);
        }
        model_free(&m);
        close_scene(&s);
        free(actual);
    }
    assert_true(round > 30);
}

static void a_queue_of_another_device_is_refused(void **state)
{
    (void)state;
    sim_d3d12 *gpu = sim_d3d12_open(SIM_D3D12_TIER_2), *other = sim_d3d12_open(SIM_D3D12_TIER_2);
    xh_allocator *allocator = sim_d3d12_allocator(gpu, NULL);
    const xh_d3d12_queue_desc desc = {sim_d3d12_queue(other, D3D12_COMMAND_LIST_TYPE_DIRECT)};
    xh_queue *queue = NULL;
    assert_fails(xh_d3d12_create_queue(allocator, &desc, &queue), XH_ERROR_DEVICE_MISMATCH, "desc.queue");
    assert_null(queue);
    sim_d3d12_destroy(other);
    sim_d3d12_close(gpu, allocator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_of_another_device_is_refused),
        cmocka_unit_test(every_device_gets_its_data),
        cmocka_unit_test(other_queues_name_only_the_states_that_they_may),
        cmocka_unit_test(depth_and_stencil_planes_keep_apart),
        cmocka_unit_test(a_placed_target_is_discarded_before_it_is_filled_in_pieces),
        cmocka_unit_test(an_alias_that_is_used_again_is_still_in_its_last_state),
        cmocka_unit_test(a_texture_with_a_layout_meets_our_barriers_only_in_common),
        cmocka_unit_test(other_queues_fill_a_placed_target_in_whole_mips),
        cmocka_unit_test(what_the_caller_may_have_filled_is_not_taken_for_new),
        cmocka_unit_test(a_signal_that_fails_after_its_list_is_made_again),
        cmocka_unit_test(each_driver_call_fails_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
