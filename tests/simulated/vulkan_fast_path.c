/* The fast path must choose as the general path does. Two allocators on equal devices get the same random calls: one
 * through the public functions, the other through the general path alone. */
#include "support/vulkan_fixture.h"

#include "common/allocation/create.h"
#include "common/allocation/describe.h"
#include "common/allocation/plan.h"
#include "support/random.h"

enum {
    SLOTS = 200,
    STEPS = 4000,
    POOLS = 4,
};

typedef struct side {
    sim_fixture f;
    xh_pool *pools[POOLS];
    xh_allocation *held[SLOTS];
} side;

typedef struct call {
    xh_kind kind;
    xh_buffer_desc buffer;
    xh_texture_desc texture;
    xh_requirements memory;
    xh_allocation_desc desc;
    bool has_desc;
    uint64_t pool; /* an index, or POOLS for none */
} call;

static bool one_in(rng *random, uint64_t count)
{
    return rng_below(random, count) == 0;
}

/* Mostly what the fast path takes, and now and then a field that it must leave to the general path. */
static xh_allocation_desc random_desc(rng *random)
{
    xh_allocation_desc desc = {0};
    desc.access = (xh_access)rng_below(random, one_in(random, 50) ? 5 : 4);
    desc.location = (xh_location)rng_below(random, one_in(random, 50) ? 5 : 4);
    desc.placement = one_in(random, 2) ? XH_PLACEMENT_AUTO : (xh_placement)rng_below(random, 4);
    desc.priority = one_in(random, 50) ? XH_PRIORITY_HIGH : XH_PRIORITY_NORMAL;
    desc.required = one_in(random, 6) ? 1U << rng_below(random, one_in(random, 2) ? 1 : 4) : 0;
    desc.preferred = one_in(random, 30) ? 1U << rng_below(random, 4) : 0;
    desc.avoided = one_in(random, 30) ? 1U << rng_below(random, 4) : 0;
    if (desc.location == XH_LOCATION_ANY && !one_in(random, 4)) {
        desc.access = XH_ACCESS_NONE;
        desc.preferred = (uint32_t)rng_below(random, one_in(random, 8) ? 0x200 : 16);
        desc.avoided = (uint32_t)rng_below(random, 16);
    }
    desc.mappable = one_in(random, 4);
    desc.memory_types = one_in(random, 6) ? (uint32_t)rng_next(random) : 0;
    desc.alignment = one_in(random, 6) ? (UINT64_C(1) << rng_below(random, 19)) + one_in(random, 20) : 0;
    desc.mapped = one_in(random, 4);
    desc.within_budget = one_in(random, 10);
    desc.no_new_block = one_in(random, 30);
    desc.can_alias = one_in(random, 30);
    desc.pinned = one_in(random, 4);
    desc.name = one_in(random, 3)
                    ? &"a name that is cut to many lengths, some of which need more storage"[rng_below(random, 67)]
                    : NULL;
    desc.user_data = one_in(random, 2) ? random : NULL;
    return desc;
}

static call random_call(rng *random)
{
    call it = {.kind = (xh_kind)rng_below(random, 3)};
    const uint64_t size = rng_size(random, 1, one_in(random, 8) ? 8 * MIB : 64 * KIB);
    it.buffer = (xh_buffer_desc){size, (xh_buffer_usage)rng_below(random, 0x100)};
    it.texture = (xh_texture_desc){.format = XH_FORMAT_RGBA8_UNORM};
    it.texture.width = it.texture.height = (uint32_t)rng_size(random, 1, 512);
    it.texture.usage = one_in(random, 4) ? XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_TRANSIENT : XH_TEXTURE_SAMPLED;
    it.memory = (xh_requirements){.size = size, .alignment = UINT64_C(1) << rng_below(random, 13)};
    it.memory.memory_types = one_in(random, 4) ? (uint32_t)rng_next(random) : 0;
    it.memory.contents = (xh_contents)rng_below(random, 4);
    it.has_desc = !one_in(random, 4);
    it.desc = it.has_desc ? random_desc(random) : (xh_allocation_desc){0};
    it.pool = it.has_desc && one_in(random, 5) ? rng_below(random, POOLS) : POOLS;
    return it;
}

static xh_result call_publicly(side *on, call it, xh_allocation **allocation)
{
    it.desc.pool = it.pool < POOLS ? on->pools[it.pool] : NULL;
    const xh_allocation_desc *desc = it.has_desc ? &it.desc : NULL;
    if (it.kind == XH_KIND_BUFFER)
        return xh_create_buffer(on->f.allocator, &it.buffer, desc, allocation);
    if (it.kind == XH_KIND_TEXTURE)
        return xh_create_texture(on->f.allocator, &it.texture, desc, allocation);
    return xh_allocate(on->f.allocator, &it.memory, desc, allocation);
}

static xh_result call_generally(side *on, call it, xh_allocation **allocation)
{
    it.desc.pool = it.pool < POOLS ? on->pools[it.pool] : NULL;
    xh_allocator *allocator = on->f.allocator;
    xh_request request;
    xh_result result = it.kind == XH_KIND_BUFFER    ? xh_describe_buffer(&it.buffer, &request)
                       : it.kind == XH_KIND_TEXTURE ? xh_describe_texture(&it.texture, &request)
                                                    : xh_describe_memory(allocator, &it.memory, &request);
    result = result ? result : xh_check_desc(allocator, &it.desc);
    result = result ? result : xh_prepare_for(allocator, &request, &it.desc);
    return result ? result : xh_place(allocator, &request, &it.desc, allocation);
}

static void assert_alike(const xh_allocation *fast, const xh_allocation *general, const call *it)
{
    const xh_allocation_info a = xh_get_info(fast), b = xh_get_info(general);
    assert_int_equal(a.memory_type, b.memory_type);
    assert_int_equal(a.kind, b.kind);
    assert_int_equal(a.placement, b.placement);
    assert_int_equal(a.size, b.size);
    assert_int_equal(a.offset, b.offset);
    assert_int_equal(a.buffer_offset, b.buffer_offset);
    assert_int_equal(a.block_size, b.block_size);
    assert_int_equal(a.mappable, b.mappable);
    assert_int_equal(a.mapped != NULL, b.mapped != NULL);
    assert_int_equal(a.pool != NULL, b.pool != NULL);
    assert_true(a.user_data == it->desc.user_data && b.user_data == it->desc.user_data);
    assert_string_equal(a.name, it->desc.name ? it->desc.name : "");
    assert_string_equal(b.name, a.name);
}

static void open_side(side *it, sim_vk_model model)
{
    const xh_pool_desc descs[POOLS] = {
        {.access = XH_ACCESS_WRITE}, {.contents = XH_CONTENTS_TEXTURES}, {.block_size = 16 * MIB}, {.slices = true}};
    *it = (side){.f = sim_fixture_open(model)};
    for (size_t i = 0; i < POOLS; i++)
        assert_ok(xh_create_pool(it->f.allocator, &descs[i], &it->pools[i]));
}

static void close_side(side *it)
{
    for (size_t i = 0; i < SLOTS; i++)
        xh_free(it->held[i]);
    sim_fixture_stop(&it->f);
}

static void both_paths_choose_alike(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        rng random = {model};
        side fast, general;
        open_side(&fast, model);
        open_side(&general, model);
        uint32_t successes = 0;
        for (int step = 0; step < STEPS; step++) {
            const size_t slot = rng_below(&random, SLOTS);
            xh_free(fast.held[slot]);
            xh_free(general.held[slot]);
            general.held[slot] = NULL;
            const call it = random_call(&random);
            const xh_result result = call_publicly(&fast, it, &fast.held[slot]);
            assert_int_equal(result, call_generally(&general, it, &general.held[slot]));
            if (result == XH_OK)
                assert_alike(fast.held[slot], general.held[slot], &it);
            successes += result == XH_OK;
        }
        assert_in_range(successes, STEPS / 2, STEPS - STEPS / 10);
        close_side(&fast);
        close_side(&general);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_paths_choose_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
