/* Writes the dumps that the Python tests read into the current folder, as API-WHAT.json. */
#include <crossheap/crossheap.h>

#include "support/fixture.h"

static void save(const fixture *r, const char *what, char *json)
{
    char path[64];
    (void)snprintf(path, sizeof(path), "%s-%s.json", r->api == XH_API_VULKAN ? "vulkan" : "d3d12", what);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_true(fputs(json, file) >= 0);
    assert_int_equal(fclose(file), 0);
    xh_free_dump(json);
}

static void save_dump(const fixture *r, const char *what, xh_dump_detail detail)
{
    char *json = NULL;
    assert_ok(xh_dump(r->allocator, detail, &json));
    save(r, what, json);
}

static bool free_visited(void *context, const xh_visit *visit)
{
    (void)context;
    xh_free(visit->allocation);
    return true;
}

static xh_allocation *named_buffer(fixture *r, const char *name, uint64_t size)
{
    return fixture_buffer(r, size, XH_BUFFER_VERTEX, &(xh_allocation_desc){.name = name});
}

static void write_scene(fixture *r)
{
    save_dump(r, "empty", XH_DUMP_MAP);
    for (uint32_t i = 0; i < 2; i++) {
        const xh_pool_desc desc = {.contents = XH_CONTENTS_BUFFERS, .algorithm = (xh_algorithm)i, .name = "<i>twin"};
        xh_pool *pool = NULL;
        assert_ok(xh_create_pool(r->allocator, &desc, &pool));
        fixture_buffer(r, MIB, 0, &(xh_allocation_desc){.pool = pool, .name = "pooled", .user_data = r});
    }
    xh_texture_desc texture = {.width = 256, .height = 256, .format = XH_FORMAT_RGBA8_UNORM};
    fixture_texture(r, &texture, &(xh_allocation_desc){.name = "albedo"});
    texture.usage = XH_TEXTURE_RENDER_TARGET;
    fixture_texture(r, &texture, &(xh_allocation_desc){.name = "colour target", .placement = XH_PLACEMENT_DEDICATED});
    fixture_texture(r, &(xh_texture_desc){.width = 8, .height = 8, .depth = 8, .format = texture.format}, NULL);
    fixture_buffer(r, 300, 0, &(xh_allocation_desc){.access = XH_ACCESS_READ, .placement = XH_PLACEMENT_SLICE});
    named_buffer(r, "terrain", 16 * MIB);
    xh_allocation *menu = named_buffer(r, "menu", 2 * MIB);
    save_dump(r, "before", XH_DUMP_MAP);

    xh_free(menu);
    named_buffer(r, "terrain", 8 * MIB);
    named_buffer(r, "boss", 4 * MIB);
    save_dump(r, "after", XH_DUMP_MAP);
    save_dump(r, "summary", XH_DUMP_SUMMARY);
    assert_ok(xh_visit_allocations(r->allocator, free_visited, NULL));
}

#define LONG_PATH "assets/levels/harbour/buildings/warehouse_district/materials/corrugated_iron_roof_weathered_"

static void write_names(fixture *r)
{
    static const char *const names[] = {
        "<img src=x onerror=\"document.title='run'\">",
        "say \"hi\" \\ & </script>",
        "line\nbreak\x01",
        "\xE5\x9C\xB0\xE5\xBD\xA2 \xD7\x90\xD7\x91 \xF0\x9F\x8C\x8B",
        "Caf\xC3\xA9",
        "caf\xE9",
        "__proto__",
        "two  spaces",
        (LONG_PATH "albedo"),
        (LONG_PATH "normal"),
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        named_buffer(r, names[i], (COUNT_OF(names) - i) * MIB);
    save_dump(r, "names", XH_DUMP_MAP);
    assert_ok(xh_visit_allocations(r->allocator, free_visited, NULL));
}

static void write_many(fixture *r)
{
    rng random = {9};
    for (unsigned i = 0; i < 100000; i++) {
        char name[32];
        (void)snprintf(name, sizeof(name), "mesh %06u", i);
        const xh_allocation_desc desc = {.placement = XH_PLACEMENT_SLICE, .name = name};
        fixture_buffer(r, rng_size(&random, 16, 2 * KIB), XH_BUFFER_VERTEX, &desc);
    }
    save_dump(r, "many", XH_DUMP_MAP);
    assert_ok(xh_visit_allocations(r->allocator, free_visited, NULL));
}

static void write_virtual(fixture *r)
{
    xh_virtual *space = NULL;
    xh_virtual_range *ranges[3];
    assert_ok(xh_create_virtual(&(xh_virtual_desc){.size = 64 * GIB}, &space));
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = (6 + 4 * i) * GIB}, &ranges[i], NULL));
    xh_virtual_free(space, ranges[1]);
    char *json = NULL;
    assert_ok(xh_virtual_dump(space, XH_DUMP_MAP, &json));
    save(r, "virtual", json);
    xh_destroy_virtual(space);
}

FIXTURE_MAIN(FIXTURE_TEST(write_scene), FIXTURE_TEST(write_names), FIXTURE_TEST(write_many),
             FIXTURE_TEST(write_virtual))
