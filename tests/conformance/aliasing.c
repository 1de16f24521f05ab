/* Several resources in one allocation, and the packing of a render graph. */
#include "support/checks.h"

#define UNIT (64 * KIB)

static xh_allocation *alias_buffer(xh_allocation *memory, uint64_t offset, uint64_t size)
{
    xh_allocation *alias;
    assert_ok(xh_alias_buffer(memory, offset, &(xh_buffer_desc){.size = size}, &alias));
    return alias;
}

/* Hands memory over to the resource that uses it next. On Vulkan the fixture's own barriers do. */
static void activate(fixture *r, xh_allocation *next)
{
#if XH_D3D12
    if (r->d3d12) {
        ID3D12GraphicsCommandList *list = fixture_begin_d3d12(r);
        const D3D12_RESOURCE_BARRIER barrier = {.Type = D3D12_RESOURCE_BARRIER_TYPE_ALIASING,
                                                .Aliasing = {.pResourceAfter = xh_d3d12_resource(next)}};
        list->lpVtbl->ResourceBarrier(list, 1, &barrier);
        fixture_submit(r);
    }
#endif
    (void)r, (void)next;
}

static void overlapping_buffers_see_the_same_bytes(fixture *r)
{
    const xh_allocation_desc descs[] = {{.can_alias = true}, {.can_alias = true, .placement = XH_PLACEMENT_DEDICATED}};
    xh_allocation *neighbour = fixture_buffer(r, UNIT, 0, NULL);
    xh_allocation *owners[] = {new_memory(r, 4 * UNIT, &(xh_allocation_desc){.alignment = UNIT}),
                               fixture_buffer(r, 4 * UNIT, 0, &descs[0]), fixture_buffer(r, 4 * UNIT, 0, &descs[1])};
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        xh_allocation *whole = alias_buffer(owners[i], 0, 4 * UNIT), *part = alias_buffer(owners[i], 2 * UNIT, 1000);
        assert_int_equal(xh_get_info(part).offset, xh_get_info(owners[i]).offset + 2 * UNIT);
        activate(r, part);
        fixture_fill(r, part, i);
        activate(r, whole);
        uint8_t actual[1000], *expected = random_bytes(i, sizeof actual);
        fixture_read_buffer(r, whole, 2 * UNIT, actual, sizeof actual);
        assert_same_bytes(actual, expected, sizeof actual);
        free(expected);
        xh_free(part);
        xh_free(whole);
    }
    assert_int_equal(all_counts(r).allocation_bytes, 13 * UNIT);
    free_all(owners, COUNT_OF(owners));
    xh_free(neighbour);
}

static void an_alias_outlives_the_free_of_its_memory(fixture *r)
{
    xh_allocation *memory = new_memory(r, 2 * UNIT, &(xh_allocation_desc){.alignment = UNIT});
    xh_allocation *all[] = {alias_buffer(memory, UNIT, UNIT), NULL, NULL};
    fixture_fill(r, all[0], 0);
    xh_free(memory);
    xh_trim(r->allocator);
    for (size_t i = 1; i < COUNT_OF(all); i++) {
        all[i] = fixture_buffer(r, 2 * UNIT, 0, NULL);
        fixture_fill(r, all[i], i);
    }
    assert_disjoint(r, all, COUNT_OF(all));
    fixture_check(r, all[0], 0);
    free_all(all, COUNT_OF(all));
    xh_trim(r->allocator);
    assert_int_equal(all_counts(r).block_count, 0);
}

static void an_alias_in_mappable_memory_is_mappable(fixture *r)
{
    xh_allocation *memory =
        new_memory(r, 2 * UNIT, &(xh_allocation_desc){.access = XH_ACCESS_WRITE, .alignment = UNIT});
    xh_allocation *alias = alias_buffer(memory, UNIT, 500), *copy = fixture_buffer(r, 500, 0, NULL);
    assert_true(xh_get_info(alias).mappable);
    fixture_fill(r, alias, 4);
    fixture_copy_buffer(r, copy, 0, alias, 0, 500);
    fixture_check(r, copy, 4);
    xh_free(copy);
    xh_free(alias);
    xh_free(memory);
}

static void bad_aliases_are_refused(fixture *r)
{
    xh_allocation *memory = new_memory(r, 2 * UNIT, &(xh_allocation_desc){.alignment = UNIT});
    xh_allocation *plain = fixture_buffer(r, 2 * UNIT, 0, NULL), *alias;
    const xh_buffer_desc buffer = {.size = UNIT + 1};
    assert_fails(xh_alias_buffer(memory, UNIT, &buffer, &alias), XH_ERROR_OUT_OF_RANGE, "offset");
    assert_fails(xh_alias_buffer(memory, 0 - UNIT, &buffer, &alias), XH_ERROR_OUT_OF_RANGE, "offset");
    assert_fails(xh_alias_buffer(memory, 1, &(xh_buffer_desc){.size = 16}, &alias), XH_ERROR_INVALID_ARGUMENT,
                 "offset");
    assert_fails(xh_alias_buffer(plain, 0, &buffer, &alias), XH_ERROR_CONFLICT, "can_alias");
    assert_null(alias);
    xh_free(plain);
    xh_free(memory);
}

enum {
    PASSES = 8,
    RESOURCES = 16,
};

typedef struct graph {
    xh_texture_desc textures[RESOURCES]; /* a width of 0 stands for a buffer */
    xh_buffer_desc buffers[RESOURCES];
    xh_transient transients[RESOURCES];
    uint64_t unpacked_bytes;
} graph;

static graph random_graph(const fixture *r, rng *random)
{
    graph g = {0};
    for (size_t i = 0; i < RESOURCES; i++) {
        xh_transient *transient = &g.transients[i];
        if (i % 3 == 0) {
            g.buffers[i] = (xh_buffer_desc){.size = rng_size(random, KIB, 256 * KIB), .usage = XH_BUFFER_STORAGE};
            assert_ok(xh_get_buffer_requirements(r->allocator, &g.buffers[i], &transient->requirements));
        } else {
            g.textures[i] = (xh_texture_desc){.width = (uint32_t)rng_size(random, 64, 256),
                                              .height = 128,
                                              .format = XH_FORMAT_RGBA8_UNORM,
                                              .usage = i % 3 == 1 ? XH_TEXTURE_RENDER_TARGET : XH_TEXTURE_STORAGE};
            assert_ok(xh_get_texture_requirements(r->allocator, &g.textures[i], &transient->requirements));
        }
        transient->first_use = (uint32_t)rng_below(random, PASSES - 2);
        transient->last_use = transient->first_use + (uint32_t)rng_below(random, 3);
        g.unpacked_bytes += transient->requirements.size;
    }
    return g;
}

static void a_packed_render_graph_keeps_each_resource_for_its_passes(fixture *r)
{
    graph g = random_graph(r, &(rng){11});
    xh_packing packing;
    assert_ok(xh_pack_transients(r->allocator, g.transients, RESOURCES, &packing));
    xh_allocation *groups[XH_MAX_TRANSIENT_GROUPS] = {0}, *resources[RESOURCES];
    for (uint32_t i = 0; i < packing.group_count; i++)
        assert_ok(xh_allocate(r->allocator, &packing.groups[i], NULL, &groups[i]));
    assert_true(all_counts(r).allocation_bytes < g.unpacked_bytes);
    for (size_t i = 0; i < RESOURCES; i++) {
        const xh_transient *t = &g.transients[i];
        if (g.textures[i].width)
            assert_ok(xh_alias_texture(groups[t->group], t->offset, &g.textures[i], &resources[i]));
        else
            assert_ok(xh_alias_buffer(groups[t->group], t->offset, &g.buffers[i], &resources[i]));
    }

    for (uint32_t pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < RESOURCES; i++) {
            if (g.transients[i].first_use == pass) {
                activate(r, resources[i]);
                fixture_fill(r, resources[i], i);
            }
        }
        for (size_t i = 0; i < RESOURCES; i++)
            if (g.transients[i].last_use == pass)
                fixture_check(r, resources[i], i);
    }
    free_all(resources, RESOURCES);
    free_all(groups, COUNT_OF(groups));
}

static void pages_come_all_or_none(fixture *r)
{
    xh_allocator_settings settings = {0};
    for (uint32_t heap = 0; heap < XH_MAX_HEAPS; heap++)
        settings.heap_caps[heap] = 8 * MIB;
    fixture_restart(r, &settings);
    const xh_requirements page = {.size = UNIT, .alignment = UNIT, .contents = XH_CONTENTS_BUFFERS};
    xh_allocation *pages[1000];
    assert_fails(xh_allocate_pages(r->allocator, &page, NULL, COUNT_OF(pages), pages), XH_ERROR_OUT_OF_DEVICE_MEMORY,
                 "");
    assert_int_equal(all_counts(r).allocation_count, 0);
    assert_null(pages[0]);

    assert_ok(xh_allocate_pages(r->allocator, &page, NULL, 100, pages));
    assert_disjoint(r, pages, 100);
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(xh_get_info(pages[i]).offset % UNIT, 0);
    free_all(pages, 100);
}

static void a_reset_frees_hundreds_of_hosts_and_aliases(fixture *r)
{
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(r->allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS}, &pool));
    for (uint32_t i = 0; i < 400; i++) {
        const xh_placement placement = i % 4 == 0 ? XH_PLACEMENT_DEDICATED : XH_PLACEMENT_AUTO;
        xh_allocation *host =
            fixture_buffer(r, UNIT, 0, &(xh_allocation_desc){.pool = pool, .can_alias = true, .placement = placement});
        for (uint32_t aliases = i == 100 || i == 201 ? 600 : i % 3; aliases != 0; aliases--)
            alias_buffer(host, 0, KIB);
        if (i % 5 == 1)
            xh_free(host);
    }
    xh_reset_pool(pool);
    assert_int_equal(all_counts(r).allocation_count, 0);
    assert_ok(xh_destroy_pool(pool));
}

FIXTURE_MAIN(FIXTURE_TEST(overlapping_buffers_see_the_same_bytes),
             FIXTURE_TEST(an_alias_outlives_the_free_of_its_memory),
             FIXTURE_TEST(an_alias_in_mappable_memory_is_mappable), FIXTURE_TEST(bad_aliases_are_refused),
             FIXTURE_TEST(a_packed_render_graph_keeps_each_resource_for_its_passes),
             FIXTURE_TEST(pages_come_all_or_none), FIXTURE_TEST(a_reset_frees_hundreds_of_hosts_and_aliases))
