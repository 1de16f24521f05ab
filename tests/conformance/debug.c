/* The debug switches find what they promise, and leave correct programs alone. */
#include "support/checks.h"

static xh_allocation *mapped_buffer(fixture *r, uint64_t size, xh_placement placement, const char *name)
{
    return fixture_buffer(
        r, size, 0,
        &(xh_allocation_desc){.access = XH_ACCESS_READ, .placement = placement, .mapped = true, .name = name});
}

static void guards_catch_a_write_past_the_end(fixture *r)
{
    assert_fails(xh_check_guards(r->allocator), XH_ERROR_UNSUPPORTED, "guard_bytes");
    static const xh_placement placements[] = {XH_PLACEMENT_SUBALLOCATED, XH_PLACEMENT_SLICE};
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        fixture_restart(r, &(xh_allocator_settings){.debug.guard_bytes = 64});
        xh_allocation *culprit = mapped_buffer(r, 1000, placements[i], "culprit");
        xh_allocation *bystander = mapped_buffer(r, 1000, placements[i], "bystander");
        fixture_fill(r, culprit, 1);
        fixture_fill(r, bystander, 2);
        assert_ok(xh_check_guards(r->allocator));

        ((uint8_t *)xh_get_info(culprit).mapped)[1000] ^= 0xFF;
        assert_ok(xh_flush(culprit, 0, XH_WHOLE_SIZE));
        assert_fails(xh_check_guards(r->allocator), XH_ERROR_CORRUPTED, "culprit");
        fixture_check(r, bystander, 2);
        const uint32_t reports = r->logged[XH_LOG_ERROR];
        xh_free(bystander);
        assert_int_equal(r->logged[XH_LOG_ERROR], reports);
        xh_free(culprit);
        assert_int_equal(r->logged[XH_LOG_ERROR], reports + 1);
        assert_null(strstr(r->log, "bystander"));
    }
}

static void guards_catch_the_gpu_writing_past_a_slice(fixture *r)
{
    fixture_need_gpu_results(r);
    fixture_restart(r, &(xh_allocator_settings){.debug.guard_bytes = 16});
    xh_allocation *slice = mapped_buffer(r, 256, XH_PLACEMENT_SLICE, "results");
    fixture_write_buffer(r, slice, 252, "overflow", 8);
    assert_fails(xh_check_guards(r->allocator), XH_ERROR_CORRUPTED, "results");
    xh_free(slice);
}

static void assert_all_bytes(const uint8_t *bytes, size_t size, uint8_t expected)
{
    for (size_t i = 0; i < size; i++)
        assert_int_equal(bytes[i], expected);
}

static void fresh_and_freed_memory_have_their_patterns(fixture *r)
{
    fixture_restart(r, &(xh_allocator_settings){.debug.fill = true});
    xh_allocation *upload = fixture_buffer(r, 300, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE});
    uint8_t seen_by_gpu[300];
    fixture_read_buffer(r, upload, 0, seen_by_gpu, sizeof seen_by_gpu);
    assert_all_bytes(seen_by_gpu, sizeof seen_by_gpu, 0xCD);
    xh_free(upload);

    /* The keeper holds the shared buffer's mapping open. */
    xh_allocation *keeper = mapped_buffer(r, 300, XH_PLACEMENT_SLICE, NULL);
    xh_allocation *brief = mapped_buffer(r, 300, XH_PLACEMENT_SLICE, NULL);
    const uint8_t *dangling = xh_get_info(brief).mapped;
    xh_free(brief);
    assert_all_bytes(dangling, 300, 0xDD);
    assert_all_bytes(xh_get_info(keeper).mapped, 300, 0xCD);
    xh_free(keeper);
}

static void everything_that_may_be_is_dedicated(fixture *r)
{
    fixture_restart(r, &(xh_allocator_settings){.debug.dedicated = true});
    xh_allocation *all[] = {fixture_buffer(r, 16, 0, NULL), new_memory(r, 16, NULL),
                            fixture_texture(r, &(xh_texture_desc){4, 4, .format = XH_FORMAT_R8_UNORM}, NULL),
                            fixture_buffer(r, 16, 0, &(xh_allocation_desc){.placement = XH_PLACEMENT_SUBALLOCATED})};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_int_equal(xh_get_info(all[i]).placement, i < 3 ? XH_PLACEMENT_DEDICATED : XH_PLACEMENT_SUBALLOCATED);
    assert_int_equal(all_counts(r).block_count, 4);
    free_all(all, COUNT_OF(all));
}

static void double_frees_and_late_uses_are_reported_by_name(fixture *r)
{
    for (xh_placement placement = XH_PLACEMENT_SUBALLOCATED; placement <= XH_PLACEMENT_SLICE; placement++) {
        fixture_restart(r, &(xh_allocator_settings){.debug.track_frees = true});
        xh_allocation *gone = mapped_buffer(r, KIB, placement, "old mesh");
        xh_free(gone);
        xh_allocation *successor = mapped_buffer(r, KIB, placement, "new mesh");
        fixture_fill(r, successor, 1);
        assert_int_equal(r->logged[XH_LOG_ERROR], 0);

        xh_free(gone);
        assert_int_equal(r->logged[XH_LOG_ERROR], 1);
        assert_contains(r->log, "old mesh");
        void *data;
        assert_fails(xh_map(gone, &data), XH_ERROR_FREED, "old mesh");
        assert_fails(xh_write(gone, 0, "x", 1), XH_ERROR_FREED, "old mesh");
        assert_fails(xh_set_name(gone, "x"), XH_ERROR_FREED, "old mesh");
        assert_int_equal(buffer_of(r, gone), 0);
        assert_int_equal(all_counts(r).allocation_count, 1);
        fixture_check(r, successor, 1);
        xh_free(successor);
    }
}

static void all_switches_together_are_silent_on_a_correct_program(fixture *r)
{
    fixture_restart(r, &(xh_allocator_settings){.debug = {.guard_bytes = 24, .fill = true, .track_frees = true}});
    xh_allocation *live[16] = {0};
    rng random = {5};
    for (int step = 0; step < 120; step++) {
        const uint64_t slot = rng_below(&random, COUNT_OF(live));
        if (live[slot])
            fixture_check(r, live[slot], slot);
        xh_free(live[slot]);
        const xh_allocation_desc desc = {.access = (xh_access)rng_below(&random, 3),
                                         .placement = (xh_placement)rng_below(&random, 4)};
        live[slot] = fixture_buffer(r, rng_size(&random, 1, 128 * KIB), 0, &desc);
        fixture_fill(r, live[slot], slot);
    }
    assert_ok(xh_check_guards(r->allocator));
    free_all(live, COUNT_OF(live));
    assert_int_equal(r->logged[XH_LOG_ERROR] + r->logged[XH_LOG_WARNING], 0);
}

FIXTURE_MAIN(FIXTURE_TEST(guards_catch_a_write_past_the_end), FIXTURE_TEST(guards_catch_the_gpu_writing_past_a_slice),
             FIXTURE_TEST(fresh_and_freed_memory_have_their_patterns),
             FIXTURE_TEST(everything_that_may_be_is_dedicated),
             FIXTURE_TEST(double_frees_and_late_uses_are_reported_by_name),
             FIXTURE_TEST(all_switches_together_are_silent_on_a_correct_program))
