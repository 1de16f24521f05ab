/* What the CPU writes reaches the GPU, and the other way round. */
#include "support/checks.h"

enum {
    LENGTH = 10000
};

static const xh_placement placements[] = {XH_PLACEMENT_SUBALLOCATED, XH_PLACEMENT_DEDICATED, XH_PLACEMENT_SLICE};

static void assert_gpu_sees(fixture *r, xh_allocation *buffer, const uint8_t *expected)
{
    uint8_t actual[LENGTH];
    fixture_read_buffer(r, buffer, 0, actual, LENGTH);
    assert_same_bytes(actual, expected, LENGTH);
}

static void the_gpu_sees_what_xh_write_wrote(fixture *r)
{
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .placement = placements[i]};
        xh_allocation *before = fixture_buffer(r, 100, 0, &desc), *buffer = fixture_buffer(r, LENGTH, 0, &desc);
        uint8_t *bytes = random_bytes(i, LENGTH);
        assert_ok(xh_write(buffer, 0, bytes, LENGTH));
        memset(bytes + 4321, 0x5A, 77);
        assert_ok(xh_write(buffer, 4321, bytes + 4321, 77));
        assert_ok(xh_write(buffer, LENGTH, bytes, 0));
        assert_gpu_sees(r, buffer, bytes);
        free(bytes);
        xh_free(buffer);
        xh_free(before);
    }
}

static void xh_read_sees_what_the_gpu_wrote(fixture *r)
{
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        const xh_allocation_desc desc = {.access = XH_ACCESS_READ, .placement = placements[i]};
        xh_allocation *before = fixture_buffer(r, 100, 0, &desc), *buffer = fixture_buffer(r, LENGTH, 0, &desc);
        for (uint64_t round = 0; round < 2; round++) {
            uint8_t actual[LENGTH], *expected = random_bytes(round, LENGTH);
            fixture_write_buffer(r, buffer, 0, expected, LENGTH);
            assert_ok(xh_read(buffer, 13, actual, LENGTH - 13));
            assert_same_bytes(actual, expected + 13, LENGTH - 13);
            free(expected);
        }
        xh_free(buffer);
        xh_free(before);
    }
}

static void a_persistent_mapping_lasts_across_gpu_work(fixture *r)
{
    xh_allocation *source =
        fixture_buffer(r, LENGTH, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE, .mapped = true});
    xh_allocation *target =
        fixture_buffer(r, LENGTH, 0, &(xh_allocation_desc){.access = XH_ACCESS_READ, .mapped = true});
    uint8_t *in = xh_get_info(source).mapped, *out = xh_get_info(target).mapped;
    assert_non_null(in);
    assert_non_null(out);
    for (uint64_t frame = 0; frame < 3; frame++) {
        uint8_t *bytes = random_bytes(frame, LENGTH);
        memcpy(in, bytes, LENGTH);
        assert_ok(xh_flush(source, 0, XH_WHOLE_SIZE));
        fixture_copy_buffer(r, target, 0, source, 0, LENGTH);
        assert_ok(xh_invalidate(target, 0, LENGTH));
        assert_same_bytes(out, bytes, LENGTH);
        free(bytes);
    }
    void *again;
    assert_ok(xh_map(source, &again));
    assert_ptr_equal(again, in);
    assert_ok(xh_unmap(source));
    assert_ptr_equal(xh_get_info(source).mapped, in);
    assert_fails(xh_unmap(source), XH_ERROR_INVALID_ARGUMENT, "map");
    xh_free(target);
    xh_free(source);
}

static void maps_are_counted_for_each_allocation(fixture *r)
{
    const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE};
    xh_allocation *buffer = fixture_buffer(r, LENGTH, 0, &desc), *neighbour = fixture_buffer(r, LENGTH, 0, &desc);
    void *outer, *inner, *other;
    assert_null(xh_get_info(buffer).mapped);
    assert_ok(xh_map(buffer, &outer));
    assert_ok(xh_map(buffer, &inner));
    assert_ok(xh_map(neighbour, &other));
    assert_ptr_equal(inner, outer);
    assert_ptr_not_equal(other, outer);
    assert_ok(xh_unmap(buffer));
    xh_free(neighbour); /* while mapped */

    uint8_t *bytes = random_bytes(1, LENGTH);
    assert_ptr_equal(xh_get_info(buffer).mapped, outer);
    memcpy(outer, bytes, LENGTH);
    assert_ok(xh_flush(buffer, 0, LENGTH));
    assert_ok(xh_unmap(buffer));
    assert_null(xh_get_info(buffer).mapped);
    assert_fails(xh_unmap(buffer), XH_ERROR_INVALID_ARGUMENT, "map");
    assert_gpu_sees(r, buffer, bytes);
    free(bytes);
    xh_free(buffer);
}

static void many_ranges_are_flushed_and_invalidated_at_once(fixture *r)
{
    fixture_need_gpu_results(r);
    enum {
        PAIRS = 40
    };
    xh_allocation *sources[PAIRS], *targets[PAIRS];
    xh_mapped_range written[PAIRS], read[PAIRS];
    for (size_t i = 0; i < PAIRS; i++) {
        sources[i] = fixture_buffer(r, 100, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE, .mapped = true});
        targets[i] = fixture_buffer(r, 100, 0, &(xh_allocation_desc){.access = XH_ACCESS_READ, .mapped = true});
        memset((uint8_t *)xh_get_info(sources[i]).mapped + i, (int)i + 1, 20);
        written[i] = (xh_mapped_range){sources[i], i, 20};
        read[i] = (xh_mapped_range){targets[i], 0, XH_WHOLE_SIZE};
    }
    assert_ok(xh_flush_ranges(written, PAIRS));
    for (size_t i = 0; i < PAIRS; i++)
        fixture_copy_buffer(r, targets[i], 80, sources[i], i, 20);
    assert_ok(xh_invalidate_ranges(read, PAIRS));
    for (size_t i = 0; i < PAIRS; i++)
        assert_int_equal(((const uint8_t *)xh_get_info(targets[i]).mapped)[99], i + 1);
    written[PAIRS - 1].size = 100;
    assert_fails(xh_flush_ranges(written, PAIRS), XH_ERROR_OUT_OF_RANGE, "size");
    free_all(sources, PAIRS);
    free_all(targets, PAIRS);
}

static void write_or_stage_says_which_it_got(fixture *r)
{
    xh_allocation *buffer = fixture_buffer(r, LENGTH, XH_BUFFER_VERTEX,
                                           &(xh_allocation_desc){.access = XH_ACCESS_WRITE_OR_STAGE, .mapped = true});
    const xh_allocation_info info = xh_get_info(buffer);
    assert_true(info.properties & XH_MEMORY_DEVICE_LOCAL);
    assert_int_equal(info.mappable, info.mapped != NULL);
    uint8_t *bytes = random_bytes(5, LENGTH);
    if (info.mappable)
        assert_ok(xh_write(buffer, 0, bytes, LENGTH));
    else
        fixture_write_buffer(r, buffer, 0, bytes, LENGTH);
    assert_gpu_sees(r, buffer, bytes);
    free(bytes);
    xh_free(buffer);
}

static void memory_without_access_cannot_be_mapped(fixture *r)
{
    xh_allocation *all[] = {
        fixture_buffer(r, LENGTH, 0, NULL),
        fixture_texture(r, &(xh_texture_desc){.width = 4, .height = 4, .format = XH_FORMAT_R8_UNORM}, NULL)};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        uint8_t byte = 0;
        void *data = &byte;
        assert_fails(xh_map(all[i], &data), XH_ERROR_NOT_MAPPABLE, i == 0 ? "access" : "");
        assert_null(data);
        assert_fails(xh_write(all[i], 0, &byte, 1), XH_ERROR_NOT_MAPPABLE, "");
        assert_fails(xh_read(all[i], 0, &byte, 1), XH_ERROR_NOT_MAPPABLE, "");
        assert_ok(xh_flush(all[i], 0, 1));
        assert_ok(xh_invalidate(all[i], 0, 1));
    }
    free_all(all, COUNT_OF(all));
}

static void a_range_past_the_end_touches_nothing(fixture *r)
{
    xh_allocation *buffer = fixture_buffer(r, LENGTH, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE});
    fixture_fill(r, buffer, 3);
    uint8_t bytes[16] = {0};
    assert_fails(xh_write(buffer, LENGTH - 15, bytes, 16), XH_ERROR_OUT_OF_RANGE, "size");
    assert_fails(xh_write(buffer, LENGTH + 1, bytes, 1), XH_ERROR_OUT_OF_RANGE, "offset");
    assert_fails(xh_write(buffer, UINT64_MAX - 7, bytes, 16), XH_ERROR_OUT_OF_RANGE, "offset");
    assert_fails(xh_write(buffer, 8, bytes, SIZE_MAX), XH_ERROR_OUT_OF_RANGE, "size");
    assert_fails(xh_read(buffer, 8, bytes, SIZE_MAX), XH_ERROR_OUT_OF_RANGE, "size");
    assert_fails(xh_read(buffer, LENGTH, bytes, 1), XH_ERROR_OUT_OF_RANGE, "size");
    assert_fails(xh_flush(buffer, 1, LENGTH), XH_ERROR_OUT_OF_RANGE, "size");
    assert_fails(xh_invalidate(buffer, LENGTH + 1, XH_WHOLE_SIZE), XH_ERROR_OUT_OF_RANGE, "offset");
    assert_fails(xh_write(buffer, 0, NULL, 1), XH_ERROR_INVALID_ARGUMENT, "data");
    fixture_check(r, buffer, 3);
    xh_free(buffer);
}

FIXTURE_MAIN_EVERY_VERSION(
    FIXTURE_TEST(the_gpu_sees_what_xh_write_wrote), FIXTURE_TEST(xh_read_sees_what_the_gpu_wrote),
    FIXTURE_TEST(a_persistent_mapping_lasts_across_gpu_work), FIXTURE_TEST(maps_are_counted_for_each_allocation),
    FIXTURE_TEST(many_ranges_are_flushed_and_invalidated_at_once), FIXTURE_TEST(write_or_stage_says_which_it_got),
    FIXTURE_TEST(memory_without_access_cannot_be_mapped), FIXTURE_TEST(a_range_past_the_end_touches_nothing))
