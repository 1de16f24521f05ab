/* Pools, with every way of using a linear one. */
#include "support/checks.h"

/* A multiple of every driver's buffer alignment, so that offsets are exact. */
#define UNIT (64 * KIB)

static xh_pool *new_linear_pool(const fixture *r, uint64_t units)
{
    return new_pool(r, &(xh_pool_desc){.buffer = &(xh_buffer_desc){.size = UNIT},
                                       .algorithm = XH_ALGORITHM_LINEAR,
                                       .block_size = units * UNIT,
                                       .max_blocks = 1});
}

/* A filled buffer of `units`, which must land at unit `at`. Its seed is its place. */
static xh_allocation *push(fixture *r, xh_pool *pool, uint64_t units, bool from_top, uint64_t at)
{
    xh_allocation *buffer =
        fixture_buffer(r, units * UNIT, 0, &(xh_allocation_desc){.pool = pool, .from_top = from_top});
    assert_int_equal(xh_get_info(buffer).offset, at * UNIT);
    fixture_fill(r, buffer, at);
    return buffer;
}

static void pop(fixture *r, xh_allocation *buffer)
{
    fixture_check(r, buffer, xh_get_info(buffer).offset / UNIT);
    xh_free(buffer);
}

static void assert_full(const fixture *r, xh_pool *pool, uint64_t units, bool from_top)
{
    xh_allocation *buffer;
    assert_fails(try_buffer(r, units * UNIT, &(xh_allocation_desc){.pool = pool, .from_top = from_top}, &buffer),
                 XH_ERROR_NO_SPACE, "");
}

static void a_pool_keeps_between_its_least_and_most_blocks(fixture *r)
{
    xh_pool *pool = new_pool(r, &(xh_pool_desc){.buffer = &(xh_buffer_desc){.size = UNIT},
                                                .block_size = 4 * UNIT,
                                                .min_blocks = 2,
                                                .max_blocks = 3,
                                                .name = "particles"});
    assert_string_equal(xh_get_pool_info(pool).name, "particles");
    assert_int_equal(xh_get_pool_info(pool).counts.block_bytes, 8 * UNIT);
    const xh_allocation_desc desc = {.pool = pool};
    xh_allocation *buffers[12], *extra;
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = fixture_buffer(r, UNIT, 0, &desc);
        assert_ptr_equal(xh_get_info(buffers[i]).pool, pool);
        assert_int_equal(xh_get_info(buffers[i]).memory_type, xh_get_pool_info(pool).memory_type);
        fixture_fill(r, buffers[i], i);
    }
    assert_fails(try_buffer(r, UNIT, &desc, &extra), XH_ERROR_NO_SPACE, "max_blocks");
    assert_fails(try_buffer(r, 5 * UNIT, &desc, &extra), XH_ERROR_TOO_LARGE, "block_size");
    assert_fails(xh_destroy_pool(pool), XH_ERROR_IN_USE, "particles");
    const xh_counts expected = {3, 12 * UNIT, 12, 12 * UNIT}, actual = xh_get_pool_info(pool).counts;
    assert_memory_equal(&actual, &expected, sizeof actual);
    assert_int_equal(all_counts(r).allocation_count, 12);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        fixture_check(r, buffers[i], i);

    free_all(buffers, COUNT_OF(buffers));
    xh_trim(r->allocator);
    assert_int_equal(xh_get_pool_info(pool).counts.block_count, 2);
    assert_ok(xh_destroy_pool(pool));
    assert_int_equal(all_counts(r).block_count, 0);
}

static void a_pool_lends_its_access_and_alignment(fixture *r)
{
    xh_pool *pool = new_pool(
        r, &(xh_pool_desc){.buffer = &(xh_buffer_desc){.size = KIB}, .access = XH_ACCESS_WRITE, .alignment = 2 * UNIT});
    xh_allocation *buffers[3], *target = fixture_buffer(r, 100, 0, NULL);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = fixture_buffer(r, 100, 0, &(xh_allocation_desc){.pool = pool});
        assert_true(xh_get_info(buffers[i]).mappable);
        assert_int_equal(xh_get_info(buffers[i]).offset % (2 * UNIT), 0);
        fixture_fill(r, buffers[i], i);
        fixture_copy_buffer(r, target, 0, buffers[i], 0, 100);
        fixture_check(r, target, i);
    }
    assert_int_not_equal(memory_of(r, buffers[0]), memory_of(r, target));
    free_all(buffers, COUNT_OF(buffers));
    xh_free(target);
}

static void a_pool_of_an_exact_type_holds_textures(fixture *r)
{
    const xh_texture_desc texture = {.width = 90, .height = 70, .mips = 3, .format = XH_FORMAT_RGBA8_SRGB};
    xh_memory_choice choice;
    assert_ok(xh_choose_texture_memory(r->allocator, &texture, NULL, &choice));
    xh_pool *pool =
        new_pool(r, &(xh_pool_desc){.contents = XH_CONTENTS_TEXTURES, .memory_types = 1U << choice.memory_type});
    assert_int_equal(xh_get_pool_info(pool).memory_type, choice.memory_type);
    xh_allocation *textures[4];
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        textures[i] = fixture_texture(r, &texture, &(xh_allocation_desc){.pool = pool});
        fixture_fill(r, textures[i], i);
    }
    for (size_t i = 0; i < COUNT_OF(textures); i++)
        fixture_check(r, textures[i], i);
    assert_int_equal(xh_get_pool_info(pool).counts.block_count, 1);
    free_all(textures, COUNT_OF(textures));
    assert_ok(xh_destroy_pool(pool));
}

static void a_pool_is_freed_at_once(fixture *r)
{
    xh_pool *pools[] = {new_linear_pool(r, 8), new_pool(r, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS})};
    for (int frame = 0; frame < 3; frame++) {
        for (uint64_t at = 0; at < 8; at += 2) {
            push(r, pools[0], 2, false, at);
            fixture_buffer(r, 1000, 0, &(xh_allocation_desc){.pool = pools[1], .name = "scratch"});
        }
        assert_full(r, pools[0], 1, false);
        xh_reset_pool(pools[0]);
        assert_int_equal(all_counts(r).allocation_count, 4);
        xh_reset_pool(pools[1]);
        assert_int_equal(all_counts(r).allocation_count, 0);
    }
}

static void a_stack_reuses_its_top_alone(fixture *r)
{
    xh_pool *pool = new_linear_pool(r, 8);
    xh_allocation *bottom = push(r, pool, 1, false, 0), *middle = push(r, pool, 2, false, 1);
    pop(r, push(r, pool, 5, false, 3));
    xh_allocation *top = push(r, pool, 1, false, 3);
    pop(r, middle);
    pop(r, push(r, pool, 1, false, 4));
    pop(r, top);
    pop(r, push(r, pool, 7, false, 1));
    pop(r, bottom);
}

static void a_double_stack_meets_in_the_middle(fixture *r)
{
    xh_pool *pool = new_linear_pool(r, 8);
    xh_allocation *low = push(r, pool, 3, false, 0), *high = push(r, pool, 2, true, 6);
    xh_allocation *inner = push(r, pool, 2, true, 4);
    assert_full(r, pool, 2, false);
    assert_full(r, pool, 2, true);
    pop(r, inner);
    pop(r, push(r, pool, 3, false, 3));
    pop(r, push(r, pool, 3, true, 3));
    pop(r, low);
    pop(r, high);
}

static void a_ring_wraps_and_never_overtakes_its_tail(fixture *r)
{
    xh_pool *pool = new_linear_pool(r, 7);
    xh_allocation *in_flight[3] = {0};
    for (uint64_t frame = 0; frame < 10; frame++) {
        if (frame >= 3) {
            assert_full(r, pool, 2, false);
            pop(r, in_flight[frame % 3]);
        }
        in_flight[frame % 3] = push(r, pool, 2, false, frame % 3 * 2);
    }
    free_all(in_flight, COUNT_OF(in_flight));

    xh_allocation *oversized;
    assert_fails(try_buffer(r, 14 * UNIT, &(xh_allocation_desc){.pool = pool}, &oversized), XH_ERROR_TOO_LARGE, "");
    pop(r, push(r, pool, 7, false, 0));
}

static void a_linear_pool_without_a_bound_adds_blocks(fixture *r)
{
    xh_pool *pool = new_pool(
        r, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS, .algorithm = XH_ALGORITHM_LINEAR, .block_size = 4 * UNIT});
    xh_allocation *buffers[10];
    for (uint64_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = push(r, pool, 1, false, i % 4);
    assert_int_equal(xh_get_pool_info(pool).counts.block_count, 3);
    assert_disjoint(r, buffers, COUNT_OF(buffers));
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        pop(r, buffers[i]);
}

static void bad_pools_are_refused(fixture *r)
{
    static const struct {
        xh_pool_desc desc;
        xh_result result;
        const char *field;
    } cases[] = {
        {{.min_blocks = 3, .max_blocks = 2}, XH_ERROR_CONFLICT, "min_blocks"},
        {{.alignment = 48}, XH_ERROR_INVALID_ARGUMENT, "alignment"},
        {{.algorithm = (xh_algorithm)5}, XH_ERROR_INVALID_ARGUMENT, "algorithm"},
        {{.block_size = UINT64_MAX}, XH_ERROR_TOO_LARGE, "block_size"},
        {{.memory_types = 1U << 31}, XH_ERROR_NO_SUITABLE_MEMORY, "memory_types"},
    };
    xh_pool *pool;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        xh_pool_desc desc = cases[i].desc;
        desc.contents = XH_CONTENTS_BUFFERS;
        assert_fails(xh_create_pool(r->allocator, &desc, &pool), cases[i].result, cases[i].field);
        assert_null(pool);
    }

    xh_allocator *other;
    assert_ok(fixture_create_allocator(r, NULL, &other));
    assert_ok(xh_create_pool(other, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS}, &pool));
    xh_allocation *buffer;
    assert_fails(try_buffer(r, KIB, &(xh_allocation_desc){.pool = pool}, &buffer), XH_ERROR_INVALID_ARGUMENT, "pool");
    assert_int_equal(xh_destroy_allocator(other), 0);
    assert_int_equal(all_counts(r).block_count, 0);
}

FIXTURE_MAIN(FIXTURE_TEST(a_pool_keeps_between_its_least_and_most_blocks),
             FIXTURE_TEST(a_pool_lends_its_access_and_alignment), FIXTURE_TEST(a_pool_of_an_exact_type_holds_textures),
             FIXTURE_TEST(a_pool_is_freed_at_once), FIXTURE_TEST(a_stack_reuses_its_top_alone),
             FIXTURE_TEST(a_double_stack_meets_in_the_middle), FIXTURE_TEST(a_ring_wraps_and_never_overtakes_its_tail),
             FIXTURE_TEST(a_linear_pool_without_a_bound_adds_blocks), FIXTURE_TEST(bad_pools_are_refused))
