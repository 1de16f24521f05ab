/* Small buffers as ranges of larger ones. */
#include "support/checks.h"

static const xh_allocation_desc sliced = {.placement = XH_PLACEMENT_SLICE};

static void slices_share_a_buffer_and_keep_their_own_bytes(fixture *r)
{
    xh_allocation *slices[100];
    rng random = {3};
    for (size_t i = 0; i < COUNT_OF(slices); i++) {
        const uint64_t size = rng_size(&random, 1, 4 * KIB);
        slices[i] = fixture_buffer(r, size, XH_BUFFER_VERTEX, &sliced);
        const xh_allocation_info info = xh_get_info(slices[i]);
        assert_int_equal(info.kind, XH_KIND_BUFFER);
        assert_int_equal(info.placement, XH_PLACEMENT_SLICE);
        assert_int_equal(info.size, size);
        assert_int_equal(xh_get_buffer_desc(slices[i]).size, size);
        assert_int_equal(buffer_of(r, slices[i]), buffer_of(r, slices[0]));
        fixture_fill(r, slices[i], i);
    }
    assert_disjoint(r, slices, COUNT_OF(slices));
    for (size_t i = 0; i < COUNT_OF(slices); i++)
        fixture_check(r, slices[i], i);
    free_all(slices, COUNT_OF(slices));
}

static uint64_t needed_alignment(const fixture *r, xh_buffer_usage usage)
{
    if (r->d3d12)
        return usage == XH_BUFFER_UNIFORM   ? D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT
               : usage == XH_BUFFER_STORAGE ? D3D12_RAW_UAV_SRV_BYTE_ALIGNMENT
                                            : 4;
    const VkPhysicalDeviceLimits *limits = &r->vulkan->properties.limits;
    switch (usage) {
    case XH_BUFFER_UNIFORM:
        return limits->minUniformBufferOffsetAlignment;
    case XH_BUFFER_STORAGE:
        return limits->minStorageBufferOffsetAlignment;
    case XH_BUFFER_TEXEL:
        return limits->minTexelBufferOffsetAlignment;
    default:
        return 4;
    }
}

static void a_slice_is_aligned_for_its_usage(fixture *r)
{
    xh_allocation *slices[32];
    for (size_t i = 0; i < COUNT_OF(slices); i++) {
        const xh_buffer_usage usage = 1U << (i % 8);
        const uint64_t asked = i < 24 ? 0 : 4 * KIB;
        slices[i] =
            fixture_buffer(r, 7, usage, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE, .alignment = asked});
        assert_int_equal(xh_get_info(slices[i]).buffer_offset % (asked ? asked : needed_alignment(r, usage)), 0);
        assert_int_equal(xh_get_buffer_desc(slices[i]).usage & usage, usage);
    }
    free_all(slices, COUNT_OF(slices));
}

static void a_slice_has_the_address_of_its_first_byte(fixture *r)
{
    skip_unless(xh_get_device_info(r->allocator)->has_addresses, "the device has no buffer addresses");
    xh_allocation *first = fixture_buffer(r, 100, XH_BUFFER_ADDRESS, &sliced);
    xh_allocation *second = fixture_buffer(r, 100, XH_BUFFER_ADDRESS, &sliced);
    assert_int_not_equal(xh_gpu_address(first), 0);
    assert_int_equal(xh_gpu_address(second) - xh_gpu_address(first),
                     xh_get_info(second).buffer_offset - xh_get_info(first).buffer_offset);
    xh_free(second);
    xh_free(first);
}

static void many_small_slices_waste_little(fixture *r)
{
    enum {
        COUNT = 20000
    };
    xh_allocation **slices = checked_calloc(COUNT, sizeof *slices);
    for (size_t i = 0; i < COUNT; i++)
        slices[i] = fixture_buffer(r, KIB, XH_BUFFER_UNIFORM, &sliced);
    assert_disjoint(r, slices, COUNT);
    assert_true(all_counts(r).block_bytes < 2 * KIB * COUNT);
    free_all(slices, COUNT);
    free(slices);
    xh_trim(r->allocator);
    assert_int_equal(all_counts(r).block_count, 0);
}

static void a_pool_of_slices_can_be_a_ring(fixture *r)
{
    xh_pool *pool = new_pool(r, &(xh_pool_desc){.buffer = &(xh_buffer_desc){.size = 256, .usage = XH_BUFFER_UNIFORM},
                                                .access = XH_ACCESS_WRITE,
                                                .algorithm = XH_ALGORITHM_LINEAR,
                                                .slices = true,
                                                .block_size = 64 * KIB,
                                                .max_blocks = 1});
    xh_allocation *in_flight[3] = {0}, *copy = fixture_buffer(r, 20 * KIB, 0, NULL);
    for (uint64_t frame = 0; frame < 8; frame++) {
        xh_allocation **slot = &in_flight[frame % 3];
        if (*slot) {
            fixture_copy_buffer(r, copy, 0, *slot, 0, 20 * KIB);
            fixture_check(r, copy, frame - 3);
        }
        xh_free(*slot);
        *slot = fixture_buffer(r, 20 * KIB, XH_BUFFER_UNIFORM, &(xh_allocation_desc){.pool = pool});
        assert_int_equal(xh_get_info(*slot).placement, XH_PLACEMENT_SLICE);
        assert_int_equal(xh_get_info(*slot).buffer_offset, frame % 3 * 20 * KIB);
        fixture_fill(r, *slot, frame);
    }
    free_all(in_flight, COUNT_OF(in_flight));
    xh_free(copy);
}

FIXTURE_MAIN_EVERY_VERSION(FIXTURE_TEST(slices_share_a_buffer_and_keep_their_own_bytes),
                           FIXTURE_TEST(a_slice_is_aligned_for_its_usage), FIXTURE_TEST(many_small_slices_waste_little),
                           FIXTURE_TEST(a_slice_has_the_address_of_its_first_byte),
                           FIXTURE_TEST(a_pool_of_slices_can_be_a_ring))
