/* What moves, what stays, and what the calls refuse. On the simulated drivers. */
#include "support/sim_fixture.h"

/* Eight buffers' worth of a block, of which only the last is left. */
static allocation_set unmarked_straggler(const sim_fixture *s, const xh_allocation_desc *desc)
{
    allocation_set c = create_buffer_set(s->allocator, 8, 64 * KIB, desc);
    thin_out(&c, 8);
    return c;
}

static allocation_set straggler(const sim_fixture *s, const xh_allocation_desc *desc)
{
    const allocation_set c = unmarked_straggler(s, desc);
    mark_set(s, &c);
    return c;
}

static uint64_t count_moves(sim_fixture *s, xh_defrag_desc desc)
{
    desc.queue = s->queue;
    return defragment(s->allocator, &desc, NULL, NULL).moves;
}

static allocation_set four_sparse_blocks(const sim_fixture *s)
{
    allocation_set c = create_buffer_set(s->allocator, 1024, 64 * KIB, NULL);
    thin_out(&c, 4);
    mark_set(s, &c);
    assert_int_equal(block_count(s->allocator), 4);
    return c;
}

SIM_FIXTURE_TEST(sparse_blocks_become_one_under_any_cap, .block_size = 16 * MIB)
{
    const xh_defrag_desc descs[] = {{.max_moves = 32}, {.max_moves = 1}, {.max_bytes = 1000000}, {0}};
    for (size_t i = 0; i < 2 * COUNT_OF(descs); i++) {
        xh_defrag_desc desc = descs[i / 2];
        desc.queue = i % 2 != 0 ? s->queue : NULL;
        allocation_set c = four_sparse_blocks(s);
        assert_int_equal(defragment(s->allocator, &desc, desc.queue == NULL ? copy_like_the_gpu : NULL, s).moves, 192);
        assert_int_equal(s->driver->live_memories, 1);
        check_marks(s, &c);
        free_set(&c);
        xh_trim(s->allocator);
    }
}

SIM_FIXTURE_TEST(a_run_that_stops_half_way_has_freed_a_block, .block_size = 16 * MIB)
{
    allocation_set c = four_sparse_blocks(s);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = s->queue, .max_moves = 64), &pass);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_ok(xh_begin_defrag_pass(defrag, &pass));
    const xh_defrag_totals totals = xh_end_defrag(defrag);
    assert_int_equal(totals.moves, 64);
    assert_int_equal(totals.blocks_freed, 1);
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, c.count);
    check_marks(s, &c);
    free_set(&c);
}

static void refuse_once(void *context, xh_move *move)
{
    (void)context;
    assert_null(move->user_data);
    xh_set_user_data(move->allocation, move);
    move->refuse = true;
}

static void accept_without_remaking(void *context, xh_move *move)
{
    (void)context;
    move->refuse = false;
}

SIM_FIXTURE_TEST(a_run_that_refuses_every_move_ends, .block_size = 16 * MIB)
{
    allocation_set c = four_sparse_blocks(s);
    assert_int_equal(defragment(s->allocator, DEFRAG(.max_moves = 32), refuse_once, NULL).moves, 0);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), refuse_move, NULL).moves, 0);
    assert_int_equal(defragment(s->allocator, NULL, accept_without_remaking, NULL).moves, 0);
    assert_int_equal(block_count(s->allocator), 4);
    check_marks(s, &c);
    free_set(&c);
}

static void refuse_the_first(void *context, xh_move *move)
{
    xh_allocation **first = context;
    *first = *first != NULL ? *first : move->allocation;
    move->refuse = move->allocation == *first;
}

SIM_FIXTURE_TEST(the_others_gather_round_what_was_refused, .block_size = 16 * MIB)
{
    allocation_set c = four_sparse_blocks(s);
    defragment(s->allocator, DEFRAG(.queue = s->queue), refuse_the_first, &(xh_allocation *){NULL});
    assert_int_equal(block_count(s->allocator), 1);
    check_marks(s, &c);
    free_set(&c);
}

static bool stop_at_once(void *context)
{
    ++*(uint32_t *)context;
    return true;
}

SIM_FIXTURE_TEST(planning_that_is_always_stopped_still_gets_there, .block_size = 16 * MIB)
{
    allocation_set c = four_sparse_blocks(s);
    uint32_t stops = 0;
    assert_int_equal(count_moves(s, (xh_defrag_desc){.should_stop = stop_at_once, .context = &stops}), 192);
    assert_true(stops > 4);
    free_set(&c);
}

SIM_FIXTURE_TEST(a_handle_keeps_its_name_and_user_data, 0)
{
    allocation_set c = straggler(s, DESC(.name = "terrain", .user_data = s, .alignment = 64 * KIB));
    assert_int_equal(count_moves(s, (xh_defrag_desc){.only_empty_blocks = true}), 0);
    assert_int_equal(count_moves(s, (xh_defrag_desc){.max_bytes = 64 * KIB - 1}), 0);
    assert_int_equal(count_moves(s, (xh_defrag_desc){0}), 1);
    const xh_allocation_info info = xh_get_info(c.items[0]);
    assert_int_equal(info.offset, 0);
    assert_string_equal(info.name, "terrain");
    assert_ptr_equal(info.user_data, s);
    assert_int_equal(xh_get_buffer_desc(c.items[0]).usage & XH_BUFFER_VERTEX, XH_BUFFER_VERTEX);
    check_marks(s, &c);
    free_set(&c);
}

SIM_FIXTURE_TEST(pinned_and_mapped_ones_move_only_if_allowed, 0)
{
    keeps_defaults = true;
    allocation_set c = unmarked_straggler(s, DESC(.pinned = true));
    assert_int_equal(count_moves(s, (xh_defrag_desc){.move_addressed = true}), 0);
    assert_int_equal(count_moves(s, (xh_defrag_desc){.move_pinned = true}), 1);
    free_set(&c);
    for (int is_counted = 0; is_counted < 2; is_counted++) {
        xh_trim(s->allocator);
        c = unmarked_straggler(s, DESC(.access = XH_ACCESS_WRITE, .mapped = !is_counted));
        if (is_counted)
            assert_ok(xh_map(c.items[0], &(void *){NULL}));
        assert_int_equal(count_moves(s, (xh_defrag_desc){.move_pinned = true}), 0);
        mark_set(s, &c);
        assert_int_equal(count_moves(s, (xh_defrag_desc){.move_addressed = true}), 1);
        assert_non_null(xh_get_info(c.items[0]).mapped);
        check_marks(s, &c);
        free_set(&c);
    }
    keeps_defaults = false;
}

SIM_FIXTURE_TEST(a_move_is_given_up_for_a_late_pin_or_map, 0)
{
    keeps_defaults = true;
    allocation_set c = unmarked_straggler(s, DESC(.access = XH_ACCESS_WRITE));
    const uint64_t offset = xh_get_info(c.items[0]).offset;
    for (int maps = 0; maps < 2; maps++) {
        xh_defrag_pass pass;
        xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = s->queue), &pass);
        if (maps)
            assert_ok(xh_map(c.items[0], &(void *){NULL}));
        xh_set_pinned(c.items[0], !maps);
        assert_ok(xh_end_defrag_pass(defrag, NULL));
        assert_int_equal(xh_end_defrag(defrag).moves, 0);
        assert_int_equal(xh_get_info(c.items[0]).offset, offset);
        xh_set_pinned(c.items[0], false);
    }
    free_set(&c);
    keeps_defaults = false;
}

SIM_FIXTURE_TEST(aliased_memory_stays_and_the_library_leaves_bare_memory, 0)
{
    allocation_set c = create_memory_set(s->allocator, 8, 64 * KIB, DESC(.alignment = 64 * KIB));
    thin_out(&c, 4);
    mark_set(s, &c);
    assert_int_equal(count_moves(s, (xh_defrag_desc){0}), 0);
    assert_int_equal(defragment(s->allocator, NULL, NULL, NULL).moves, 0); /* the caller copied nothing */
    xh_allocation *alias = NULL;
    assert_ok(xh_alias_buffer(c.items[0], 0, &(xh_buffer_desc){.size = KIB}, &alias));
    const uint64_t offset = xh_get_info(c.items[0]).offset;
    const xh_defrag_desc all = {.move_pinned = true, .move_addressed = true};
    assert_int_equal(defragment(s->allocator, &all, copy_like_the_gpu, s).moves, 1);
    assert_int_equal(xh_get_info(c.items[0]).offset, offset);
    check_marks(s, &c);
    xh_free(alias);
    free_set(&c);
}

SIM_FIXTURE_TEST(a_texture_that_could_have_aliases_moves_while_it_has_none, 0)
{
    const xh_texture_desc texture = {128, 128, .format = XH_FORMAT_RGBA8_UNORM};
    allocation_set c = {checked_calloc(4, sizeof(xh_allocation *)), 4};
    for (size_t i = 0; i < c.count; i++)
        assert_ok(xh_create_texture(s->allocator, &texture, DESC(.can_alias = true), &c.items[i]));
    thin_out(&c, 4);
    mark_set(s, &c);
    assert_int_equal(defragment(s->allocator, NULL, copy_like_the_gpu, s).moves, 1);
    check_marks(s, &c);
    free_set(&c);
}

SIM_FIXTURE_TEST(a_run_keeps_to_its_pool_and_to_min_blocks, 0)
{
    xh_pool_desc desc = {.contents = XH_CONTENTS_BUFFERS, .block_size = MIB, .min_blocks = 2};
    xh_pool *pool = NULL;
    xh_pool *linear = NULL;
    assert_ok(xh_create_pool(s->allocator, &desc, &pool));
    desc.algorithm = XH_ALGORITHM_LINEAR;
    assert_ok(xh_create_pool(s->allocator, &desc, &linear));
    allocation_set outside = straggler(s, NULL);
    allocation_set in_order = straggler(s, DESC(.pool = linear));
    allocation_set inside = create_buffer_set(s->allocator, 64, 64 * KIB, DESC(.pool = pool));
    thin_out(&inside, 4);
    assert_int_equal(count_moves(s, (xh_defrag_desc){.pool = pool}), 12);
    assert_int_equal(xh_get_pool_info(pool).counts.block_count, 2);
    assert_int_equal(count_moves(s, (xh_defrag_desc){0}), 1);
    assert_int_equal(xh_get_info(outside.items[0]).offset, 0);

    xh_defrag *defrag = NULL;
    xh_defrag *second = NULL;
    assert_fails(xh_begin_defrag(s->allocator, DEFRAG(.pool = linear), &defrag), XH_ERROR_CONFLICT, "desc.pool");
    assert_ok(xh_begin_defrag(s->allocator, DEFRAG(.pool = pool), &defrag));
    assert_fails(xh_begin_defrag(s->allocator, NULL, &second), XH_ERROR_IN_USE, "already");
    free_set(&inside);
    assert_fails(xh_destroy_pool(pool), XH_ERROR_IN_USE, "defragmented");
    xh_end_defrag(defrag);
    assert_ok(xh_destroy_pool(pool));
    free_set(&outside);
    free_set(&in_order);
}

SIM_FIXTURE_TEST(a_pool_can_be_reset_and_trimmed_during_a_run, 0)
{
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(s->allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS, .block_size = MIB}, &pool));
    allocation_set c = create_buffer_set(s->allocator, 64, 64 * KIB, DESC(.pool = pool));
    thin_out(&c, 4);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = s->queue, .max_moves = 2), &pass);
    xh_reset_pool(pool);
    assert_int_equal(xh_get_info(pass.moves[0].destination).size, 64 * KIB);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    xh_trim(s->allocator);
    assert_ok(xh_begin_defrag_pass(defrag, &pass));
    assert_true(pass.finished);
    assert_int_equal(xh_end_defrag(defrag).moves, 0);
    assert_int_equal(block_count(s->allocator), 0);
    free(c.items);
}

SIM_FIXTURE_TEST(bad_calls_name_their_fault, 0)
{
    xh_defrag *defrag = NULL;
    xh_defrag_pass pass;
    assert_fails(xh_begin_defrag(NULL, NULL, &defrag), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_fails(xh_begin_defrag(s->allocator, NULL, NULL), XH_ERROR_INVALID_ARGUMENT, "defrag");
    assert_fails(xh_begin_defrag_pass(NULL, &pass), XH_ERROR_INVALID_ARGUMENT, "defrag");
    assert_fails(xh_end_defrag_pass(NULL, NULL), XH_ERROR_INVALID_ARGUMENT, "defrag");
    assert_fails(xh_remake_resource(NULL), XH_ERROR_INVALID_ARGUMENT, "move");
    assert_int_equal(xh_end_defrag(NULL).moves, 0);

    allocation_set c =
        create_texture_set(s->allocator, 8, &(xh_texture_desc){128, 128, .format = XH_FORMAT_RGBA8_UNORM});
    thin_out(&c, 8);
    defrag = begin_first_pass(s->allocator, DEFRAG(.queue = s->queue), &pass);
    xh_move *move = &pass.moves[0];
    assert_fails(xh_begin_defrag_pass(defrag, NULL), XH_ERROR_INVALID_ARGUMENT, "pass");
    assert_fails(xh_begin_defrag_pass(defrag, &pass), XH_ERROR_IN_USE, "last pass");
    move->state = XH_STATE_RENDER_TARGET;
    assert_fails(xh_end_defrag_pass(defrag, NULL), XH_ERROR_INVALID_ARGUMENT, "move.state");
    assert_fails(xh_end_defrag_pass(defrag, NULL), XH_ERROR_INVALID_ARGUMENT, "no pass");
    assert_fails(xh_remake_resource(move), XH_ERROR_INVALID_ARGUMENT, "no pass");
    assert_int_equal(xh_end_defrag(defrag).moves, 0);
    free_set(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_blocks_become_one_under_any_cap),
        cmocka_unit_test(a_run_that_stops_half_way_has_freed_a_block),
        cmocka_unit_test(a_run_that_refuses_every_move_ends),
        cmocka_unit_test(the_others_gather_round_what_was_refused),
        cmocka_unit_test(planning_that_is_always_stopped_still_gets_there),
        cmocka_unit_test(a_handle_keeps_its_name_and_user_data),
        cmocka_unit_test(pinned_and_mapped_ones_move_only_if_allowed),
        cmocka_unit_test(a_move_is_given_up_for_a_late_pin_or_map),
        cmocka_unit_test(aliased_memory_stays_and_the_library_leaves_bare_memory),
        cmocka_unit_test(a_texture_that_could_have_aliases_moves_while_it_has_none),
        cmocka_unit_test(a_run_keeps_to_its_pool_and_to_min_blocks),
        cmocka_unit_test(a_pool_can_be_reset_and_trimmed_during_a_run),
        cmocka_unit_test(bad_calls_name_their_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
