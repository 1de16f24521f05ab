/* Where an allocation lies in its memory: granularity, atoms, alignment and slices. */
#include "support/vulkan_fixture.h"

#include "support/counting_host.h"
#include "support/random.h"

static bool share_a_page(const xh_allocation *a, const xh_allocation *b, uint64_t page)
{
    const xh_allocation_info first = xh_get_info(a), second = xh_get_info(b);
    return xh_vk_memory(a) == xh_vk_memory(b) && first.offset / page <= (second.offset + second.size - 1) / page &&
           second.offset / page <= (first.offset + first.size - 1) / page;
}

static xh_pool *create_pool(sim_fixture *f, const xh_pool_desc *desc)
{
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f->allocator, desc, &pool));
    return pool;
}

static void a_buffer_and_an_image_never_share_a_page(void **state)
{
    (void)state;
    for (int variant = 0; variant < 6; variant++) {
        sim_fixture f = sim_fixture_open(SIM_NV_BAR);
        const xh_pool_desc pool = {.algorithm = variant >= 4 ? XH_ALGORITHM_LINEAR : XH_ALGORITHM_GENERAL};
        const xh_allocation_desc desc = {.pool = variant >= 2 ? create_pool(&f, &pool) : NULL};
        const xh_allocation *buffer = variant % 2 ? keep_buffer(&f, 256, XH_BUFFER_INDEX, &desc) : NULL;
        const xh_allocation *image = keep_texture(&f, RGBA(.width = 24, .height = 16), &desc);
        buffer = buffer ? buffer : keep_buffer(&f, 256, XH_BUFFER_INDEX, &desc);
        assert_int_equal(xh_get_info(image).size, 1536);
        assert_false(share_a_page(buffer, image, 1024));
        sim_fixture_stop(&f);
    }
}

static xh_allocation *create_linear_image(sim_fixture *f, uint32_t width, const xh_allocation_desc *desc)
{
    const VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = VK_FORMAT_R8G8B8A8_UNORM,
                                    .extent = {width, 3, 1},
                                    .mipLevels = 1,
                                    .arrayLayers = 1,
                                    .samples = 1,
                                    .tiling = VK_IMAGE_TILING_LINEAR,
                                    .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    xh_allocation *image = NULL;
    assert_ok(xh_vk_create_image(f->allocator, &info, desc, &image));
    return image;
}

/* The driver checks the resources against each other, and this the bare memory that might hold either kind. */
static void churn_neighbours(sim_fixture *f, xh_allocation_desc desc, bool two_ended)
{
    xh_allocation *slots[100] = {0};
    rng random = {f->gpu->config.granularity};
    for (int step = 0; step < 1500; step++) {
        const uint64_t at = rng_below(&random, COUNT_OF(slots)), kind = rng_below(&random, 4);
        const uint32_t size = (uint32_t)rng_size(&random, 1, 4000);
        desc.from_top = two_ended && rng_below(&random, 2);
        xh_free(slots[at]);
        if (kind == 0)
            assert_ok(xh_create_buffer(f->allocator, BUFFER(size, XH_BUFFER_INDEX), &desc, &slots[at]));
        else if (kind == 1)
            assert_ok(xh_create_texture(f->allocator, RGBA(.width = size, .height = 1), &desc, &slots[at]));
        else if (kind == 2)
            assert_ok(xh_allocate(f->allocator, REQUIREMENTS(.size = size), &desc, &slots[at]));
        else
            slots[at] = create_linear_image(f, size, &desc);
        for (size_t i = 0; i < COUNT_OF(slots); i++) {
            if (slots[i] && i != at && (kind == 2 || xh_get_info(slots[i]).kind == XH_KIND_MEMORY))
                assert_false(share_a_page(slots[at], slots[i], f->gpu->config.granularity));
        }
    }
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        xh_free(slots[i]);
}

static void no_granularity_lets_two_kinds_meet(void **state)
{
    (void)state;
    static const uint64_t granularities[] = {1, 64, 256, 1024, 4096, 65536, 131072};
    for (size_t i = 0; i < COUNT_OF(granularities); i++) {
        sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
        config.granularity = granularities[i];
        config.image_alignment = 16;
        sim_fixture f = sim_fixture_start(&config, NULL);
        const xh_pool_desc stacks = {.algorithm = XH_ALGORITHM_LINEAR, .block_size = 256 * MIB, .max_blocks = 1};
        churn_neighbours(&f, (xh_allocation_desc){0}, false);
        churn_neighbours(&f, (xh_allocation_desc){.pool = create_pool(&f, &(xh_pool_desc){0})}, false);
        churn_neighbours(&f, (xh_allocation_desc){.pool = create_pool(&f, &stacks)}, true);
        sim_fixture_stop(&f);
    }
}

typedef struct cost {
    uint64_t driver_calls, host_calls, block_bytes;
} cost;

static cost cost_of_small_buffers(uint64_t granularity)
{
    sim_vk_config config = sim_vk_config_of(SIM_MALI);
    config.granularity = granularity;
    counting_host host = {0};
    sim_fixture f = sim_fixture_start(&config, &(xh_allocator_settings){.host = counting_host_allocator(&host)});
    for (int i = 0; i < 100000; i++)
        keep_buffer(&f, 256, XH_BUFFER_VERTEX, NULL);
    const cost spent = {f.driver->calls, (uint64_t)host.calls, f.driver->live_bytes};
    sim_fixture_stop(&f);
    return spent;
}

static void granularity_costs_buffers_neither_memory_nor_work(void **state)
{
    (void)state;
    const cost fine = cost_of_small_buffers(1), coarse = cost_of_small_buffers(4096);
    assert_int_equal(coarse.block_bytes, fine.block_bytes);
    assert_in_range(coarse.block_bytes, 100000 * 256, 2 * 100000 * 256);
    assert_in_range(coarse.driver_calls, 1, fine.driver_calls + 10);
    assert_in_range(coarse.host_calls, 1, fine.host_calls + 10);
    assert_in_range(coarse.host_calls, 1, 1000);
}

static void assert_last_range(const sim_fixture *f, const xh_allocation *allocation, uint64_t offset, uint64_t size)
{
    const VkMappedMemoryRange range = f->gpu->last_range;
    assert_true(range.memory == xh_vk_memory(allocation));
    assert_int_equal(range.offset, offset);
    assert_int_equal(range.size == VK_WHOLE_SIZE ? memory_of(f, allocation).size - offset : range.size, size);
}

static void a_flush_covers_whole_atoms_of_its_own_allocation(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_MALI);
    config.buffer_alignment = 4;
    sim_fixture f = sim_fixture_start(&config, NULL);
    xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .memory_types = 1 << 1};
    xh_allocation *first = keep_buffer(&f, 100, 0, &desc), *second = keep_buffer(&f, 100, 0, &desc);
    assert_false(share_a_page(first, second, 64));
    assert_ok(xh_flush(second, 10, 20));
    assert_last_range(&f, second, xh_get_info(second).offset, 64);
    assert_ok(xh_invalidate(second, 63, 2));
    assert_last_range(&f, second, xh_get_info(second).offset, 128);

    desc.placement = XH_PLACEMENT_DEDICATED;
    xh_allocation *alone = keep_buffer(&f, 100, 0, &desc);
    assert_int_equal(memory_of(&f, alone).size, 100);
    assert_ok(xh_flush(alone, 0, XH_WHOLE_SIZE));
    assert_last_range(&f, alone, 0, 100);
    assert_ok(xh_invalidate(alone, 99, 1));
    assert_last_range(&f, alone, 64, 36);
    sim_fixture_stop(&f);
}

static void coherent_memory_and_empty_ranges_cost_no_call(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_MALI);
    xh_allocation *coherent = keep_buffer(&f, 100, 0, DESC(.access = XH_ACCESS_WRITE, .memory_types = 1 << 0));
    xh_allocation *cached = keep_buffer(&f, 100, 0, DESC(.access = XH_ACCESS_READ));
    const uint64_t calls = f.driver->calls;
    char byte = 1;
    assert_ok(xh_write(coherent, 5, &byte, 1));
    assert_ok(xh_read(coherent, 5, &byte, 1));
    assert_ok(xh_flush(coherent, 0, XH_WHOLE_SIZE));
    assert_ok(xh_invalidate_ranges(&(xh_mapped_range){coherent, 0, 100}, 1));
    assert_ok(xh_flush(cached, 100, XH_WHOLE_SIZE));
    assert_ok(xh_flush(cached, 7, 0));
    assert_int_equal(f.driver->calls, calls);
    sim_fixture_stop(&f);
}

static void many_ranges_are_flushed_in_few_calls(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_MALI);
    xh_mapped_range ranges[1000];
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .memory_types = 1U << i % 2, .mapped = true};
        ranges[i] = (xh_mapped_range){keep_buffer(&f, 100, 0, &desc), 0, XH_WHOLE_SIZE};
        memset(xh_get_info(ranges[i].allocation).mapped, 0x5A, 100);
    }
    assert_ok(xh_flush_ranges(ranges, COUNT_OF(ranges)));
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        assert_int_equal(sim_vk_buffer_bytes(f.gpu, xh_vk_buffer(ranges[i].allocation))[99], 0x5A);
    assert_in_range(sim_calls(f.driver, "vkFlushMappedMemoryRanges"), 1, 20);
    sim_fixture_stop(&f);
}

/* If two shared an atom, the flush of one would carry stale bytes over what the GPU wrote to the other. */
static void neighbours_in_incoherent_memory_keep_their_bytes(void **state)
{
    (void)state;
    for (uint64_t atom = 1; atom <= 256; atom *= 4) {
        sim_vk_config config = sim_vk_config_of(SIM_MALI);
        config.atom = atom;
        config.buffer_alignment = config.offset_alignment = config.granularity = 1;
        sim_fixture f = sim_fixture_start(&config, NULL);
        xh_pool *linear = create_pool(&f, &(xh_pool_desc){.access = XH_ACCESS_READ, .algorithm = XH_ALGORITHM_LINEAR});
        const xh_allocation_desc descs[] = {
            {.access = XH_ACCESS_READ}, {.access = XH_ACCESS_READ, .placement = XH_PLACEMENT_SLICE}, {.pool = linear}};
        uint8_t bytes[300];
        for (uint32_t i = 0; i < 300; i++) {
            xh_allocation *buffer = keep_buffer(&f, i + 1, XH_BUFFER_VERTEX, &descs[i % 3]);
            memset(sim_vk_memory_bytes(f.gpu, xh_vk_memory(buffer)) + xh_get_info(buffer).offset, 0x77, i + 1);
        }
        memset(bytes, 0x11, sizeof bytes);
        for (uint32_t i = 0; i < 300; i += 2)
            assert_ok(xh_write(f.kept[i], 0, bytes, i + 1));
        for (uint32_t i = 0; i < 300; i++) {
            assert_ok(xh_read(f.kept[i], 0, bytes, i + 1));
            assert_int_equal(bytes[0], i % 2 ? 0x77 : 0x11);
            assert_int_equal(bytes[i], bytes[0]);
        }
        sim_fixture_stop(&f);
    }
}

static void alignment_beyond_the_drivers_is_kept(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features |= SIM_VK_ADDRESS;
    config.buffer_alignment = 64;
    sim_fixture f = sim_fixture_start(&config, NULL);
    for (uint64_t alignment = 128; alignment <= 2 * MIB; alignment *= 2) {
        for (int sliced = 0; sliced < 2; sliced++) {
            xh_allocation_desc desc = {.placement = sliced ? XH_PLACEMENT_SLICE : XH_PLACEMENT_AUTO};
            keep_buffer(&f, 64, XH_BUFFER_ADDRESS, &desc);
            desc.alignment = alignment;
            xh_allocation *scratch = keep_buffer(&f, 1000, XH_BUFFER_ADDRESS, &desc);
            assert_int_equal(xh_get_info(scratch).offset % alignment, 0);
            assert_int_equal(xh_gpu_address(scratch) % 128, 0);
        }
    }
    sim_fixture_stop(&f);
}

static void a_huge_alignment_gets_offset_zero_and_no_huge_block(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    keep_memory(&f, REQUIREMENTS(.size = 64), NULL);
    for (uint32_t power = 24; power < 64; power++) {
        const uint64_t alignment = UINT64_C(1) << power;
        assert_int_equal(xh_get_info(keep_memory(&f, REQUIREMENTS(KIB, alignment), NULL)).offset, 0);
        assert_int_equal(xh_get_info(keep_buffer(&f, KIB, 0, DESC(.alignment = alignment))).offset, 0);
    }
    assert_in_range(f.driver->live_bytes, 1, 32 * MIB);
    xh_allocation *refused = NULL;
    assert_fails(xh_allocate(f.allocator, REQUIREMENTS(KIB, 48), NULL, &refused), XH_ERROR_INVALID_ARGUMENT,
                 "alignment");
    assert_fails(xh_allocate(f.allocator, REQUIREMENTS(KIB), DESC(.alignment = 48), &refused),
                 XH_ERROR_INVALID_ARGUMENT, "alignment");
    sim_fixture_stop(&f);
}

static void slices_cost_no_driver_call_and_suit_their_usage(void **state)
{
    (void)state;
    static const xh_buffer_usage usages[] = {XH_BUFFER_VERTEX, XH_BUFFER_UNIFORM, XH_BUFFER_STORAGE, XH_BUFFER_TEXEL};
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        sim_vk_config config = sim_vk_config_of(model);
        config.offset_alignment = 256;
        sim_fixture f = sim_fixture_start(&config, NULL);
        const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .placement = XH_PLACEMENT_SLICE};
        for (size_t i = 0; i < COUNT_OF(usages); i++)
            keep_buffer(&f, 1, usages[i], &desc);
        const uint64_t calls = f.driver->calls;
        for (uint32_t i = 0; i < 1000; i++) {
            xh_allocation *slice = keep_buffer(&f, 4 + i % 90, usages[i % 4], &desc);
            const uint64_t offset = xh_get_info(slice).buffer_offset;
            assert_int_equal(offset % (i % 4 ? 256 : 4), 0);
            assert_int_equal(f.driver->calls, calls);
        }
        assert_ok(xh_write(f.kept[500], 0, "abc", 4));
        const uint8_t *whole = sim_vk_buffer_bytes(f.gpu, xh_vk_buffer(f.kept[500]));
        assert_memory_equal(whole + xh_get_info(f.kept[500]).buffer_offset, "abc", 4);
        sim_fixture_stop(&f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_and_an_image_never_share_a_page),
        cmocka_unit_test(no_granularity_lets_two_kinds_meet),
        cmocka_unit_test(granularity_costs_buffers_neither_memory_nor_work),
        cmocka_unit_test(a_flush_covers_whole_atoms_of_its_own_allocation),
        cmocka_unit_test(coherent_memory_and_empty_ranges_cost_no_call),
        cmocka_unit_test(many_ranges_are_flushed_in_few_calls),
        cmocka_unit_test(neighbours_in_incoherent_memory_keep_their_bytes),
        cmocka_unit_test(alignment_beyond_the_drivers_is_kept),
        cmocka_unit_test(a_huge_alignment_gets_offset_zero_and_no_huge_block),
        cmocka_unit_test(slices_cost_no_driver_call_and_suit_their_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
