/* Every call that allocates, maps or describes memory, with each driver call and host allocation failed in turn. */
#include "support/sweep.h"

#define DESC(...) (&(xh_allocation_desc){__VA_ARGS__})
#define BUFFER(...) (&(xh_buffer_desc){__VA_ARGS__})
#define RGBA(...) (&(xh_texture_desc){.format = XH_FORMAT_RGBA8_UNORM, __VA_ARGS__})

static void play_placements(scene *s)
{
    xh_allocation **next = s->held;
    for (xh_placement placement = XH_PLACEMENT_AUTO; placement <= XH_PLACEMENT_SLICE; placement++) {
        const xh_allocation_desc desc = {.placement = placement, .name = placement % 2 ? "named" : NULL};
        const xh_allocation_desc mapped = {.access = XH_ACCESS_WRITE, .placement = placement, .mapped = true};
        STEP(s, xh_create_buffer(s->allocator, BUFFER(1000, XH_BUFFER_VERTEX), &desc, next));
        next++;
        STEP(s, xh_create_buffer(s->allocator, BUFFER(3 * MIB, XH_BUFFER_UNIFORM), &mapped, next));
        assert_non_null(xh_get_info(*next++).mapped);
        if (placement == XH_PLACEMENT_SLICE)
            break;
        STEP(s, xh_create_texture(s->allocator, RGBA(.width = 1024, .height = 600), &desc, next));
        next++;
        STEP(s, xh_allocate(s->allocator, &(xh_requirements){5 * MIB, .contents = XH_CONTENTS_TARGETS}, &desc, next));
        next++;
    }
    STEP(s, xh_create_texture(s->allocator,
                              RGBA(.width = 64, .height = 64, .usage = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_TRANSIENT),
                              NULL, next));
}

static void each_kind_and_placement(void **state)
{
    (void)state;
    sweep(play_placements, NULL);
}

static void play_debugging(scene *s)
{
    play_placements(s);
    STEP(s, xh_check_guards(s->allocator));
    STEP(s, xh_create_pool(s->allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS}, &s->pool));
    STEP(s, xh_check_pool_guards(s->pool));
    STEP(s, xh_set_pool_name(s->pool, "renamed"));
}

static void the_same_with_the_debug_switches(void **state)
{
    (void)state;
    sweep(play_debugging, &(xh_allocator_settings){.debug = {.guard_bytes = 64, .track_frees = true}});
}

static void count_event(void *balance, const xh_allocation_event *event)
{
    *(int *)balance += event->created ? 1 : -1;
}

static void failed_calls_leave_a_profiler_balanced(void **state)
{
    (void)state;
    int balance = 0;
    sweep(play_placements, &(xh_allocator_settings){.on_allocation = count_event, .context = &balance});
    assert_int_equal(balance, 0);
}

/* Enough that records and caches have to grow. */
static void play_many_small(scene *s)
{
    STEP(s, xh_create_pool(s->allocator, &(xh_pool_desc){.buffer = BUFFER(1), .slices = true}, &s->pool));
    xh_allocation *slice = NULL;
    for (uint64_t i = 0; i < 600 && !s->device.driver->lost; i++) {
        do
            begin_step(s);
        while (must_repeat(s, xh_create_buffer(s->allocator, BUFFER(16 + i * 40), DESC(.pool = s->pool), &slice),
                           "a slice"));
    }
    xh_reset_pool(s->pool);
}

static void many_small_allocations(void **state)
{
    (void)state;
    sweep(play_many_small, NULL);
}

static void play_mapping(scene *s)
{
    char text[8] = "";
    void *data = NULL;
    for (size_t i = 0; i < 3; i++) {
        const xh_allocation_desc desc = {.access = XH_ACCESS_READ, .placement = (xh_placement)(i + 1)};
        STEP(s, xh_create_buffer(s->allocator, BUFFER(1000), &desc, &s->held[i]));
    }
    STEP(s, xh_write(s->held[0], 100, "written", 8));
    STEP(s, xh_read(s->held[0], 100, text, 8));
    assert_string_equal(text, "written");
    STEP(s, xh_map(s->held[1], &data));
    memcpy(data, "mapped", 7);
    STEP(s, xh_flush(s->held[1], 0, 7));
    STEP(s, xh_invalidate(s->held[1], 0, XH_WHOLE_SIZE));
    assert_string_equal(data, "mapped");
    STEP(s, xh_unmap(s->held[1]));
    assert_null(xh_get_info(s->held[1]).mapped);
    const xh_mapped_range ranges[] = {{s->held[0], 0, 10}, {s->held[1], 5, 500}, {s->held[2], 0, XH_WHOLE_SIZE}};
    STEP(s, xh_flush_ranges(ranges, COUNT_OF(ranges)));
    STEP(s, xh_invalidate_ranges(ranges, COUNT_OF(ranges)));
}

static void mapping_and_flushing(void **state)
{
    (void)state;
    sweep(play_mapping, NULL);
}

static xh_result rename_or_keep(xh_allocation *allocation, const char *old, const char *name)
{
    const xh_result result = xh_set_name(allocation, name);
    assert_string_equal(xh_get_info(allocation).name, result == XH_OK ? name : old);
    return result;
}

static bool count_visit(void *context, const xh_visit *visit)
{
    *(uint64_t *)context += strlen(visit->name);
    return true;
}

static void play_questions(scene *s)
{
    xh_memory_choice choice;
    xh_transient transients[3] = {
        {.last_use = 1}, {.first_use = 1, .last_use = 2}, {{MIB, .contents = XH_CONTENTS_TARGETS}}};
    xh_packing packing;
    uint64_t letters = 0;
    STEP(s, xh_choose_buffer_memory(s->allocator, BUFFER(KIB, XH_BUFFER_STORAGE), NULL, &choice));
    STEP(s, xh_choose_texture_memory(s->allocator, RGBA(.width = 9, .height = 9), NULL, &choice));
    STEP(s, xh_get_buffer_requirements(s->allocator, BUFFER(KIB, XH_BUFFER_INDEX), &transients[0].requirements));
    STEP(s, xh_get_texture_requirements(s->allocator, RGBA(.width = 99, .height = 9, .depth = 9),
                                        &transients[1].requirements));
    STEP(s, xh_get_format_support(s->allocator, XH_FORMAT_D16_UNORM, &(xh_format_support){0}));
    STEP(s, xh_choose_memory(s->allocator, &transients[0].requirements, NULL, &choice));
    if (xh_get_device_info(s->allocator)->api == XH_API_VULKAN)
        STEP(s, xh_find_memory_type(s->allocator, 0, NULL, &choice.memory_type));
    STEP(s, xh_pack_transients(s->allocator, transients, COUNT_OF(transients), &packing));
    STEP(s, xh_create_buffer(s->allocator, BUFFER(KIB), NULL, &s->held[0]));
    STEP(s, rename_or_keep(s->held[0], "", "first"));
    STEP(s, rename_or_keep(s->held[0], "first", "second"));
    STEP(s, xh_visit_allocations(s->allocator, count_visit, &letters));
    assert_int_equal(letters, strlen("second"));
    STEP(s, xh_dump(s->allocator, XH_DUMP_MAP, &s->json));
    assert_contains(s->json, "second");
}

static void questions_names_and_dumps(void **state)
{
    (void)state;
    sweep(play_questions, NULL);
}

static void play_statistics(scene *s)
{
    xh_allocator_statistics statistics;
    STEP(s, xh_create_pool(s->allocator, &(xh_pool_desc){.buffer = BUFFER(1)}, &s->pool));
    STEP(s, xh_create_buffer(s->allocator, BUFFER(KIB), DESC(.pool = s->pool), &s->held[0]));
    STEP(s, xh_get_statistics(s->allocator, &statistics));
    assert_int_equal(statistics.total.counts.allocation_count, 1);
    assert_int_equal(xh_get_pool_statistics(s->pool).counts.allocation_count, 1);
    STEP(s, xh_dump(s->allocator, XH_DUMP_SUMMARY, &s->json));
}

static void play_idle_time(scene *s)
{
    STEP(s, xh_create_buffer(s->allocator, BUFFER(KIB), NULL, &s->held[0]));
    STEP(s, xh_use_idle_time(s->allocator, UINT64_MAX));
}

static void the_idle_call(void **state)
{
    (void)state;
    sweep(play_idle_time, NULL);
}

static void statistics_and_the_summary(void **state)
{
    (void)state;
    sweep(play_statistics, NULL);
}

static xh_result allocate_or_keep(xh_virtual *space, uint64_t size)
{
    const xh_statistics before = xh_virtual_get_statistics(space);
    xh_virtual_range *range = NULL;
    const xh_result result = xh_virtual_allocate(space, &(xh_virtual_request){size, 16}, &range, NULL);
    const xh_statistics after = xh_virtual_get_statistics(space);
    assert_int_equal(range != NULL, result == XH_OK);
    assert_int_equal(memcmp(&before, &after, sizeof before) != 0, result == XH_OK);
    return result;
}

static void play_virtual(scene *s)
{
    const xh_algorithm algorithm = s->device.api->api == XH_API_VULKAN ? XH_ALGORITHM_GENERAL : XH_ALGORITHM_LINEAR;
    STEP(s, xh_create_virtual(&(xh_virtual_desc){GIB, algorithm, .host = s->settings.host}, &s->space));
    for (uint64_t size = 1; size <= 200; size++)
        STEP(s, allocate_or_keep(s->space, size));
    STEP(s, xh_virtual_dump(s->space, XH_DUMP_MAP, &s->json));
    xh_virtual_reset(s->space);
    assert_int_equal(xh_virtual_get_counts(s->space).allocation_count, 0);
}

static void virtual_spaces(void **state)
{
    (void)state;
    sweep(play_virtual, NULL);
}

static void play_pools(scene *s)
{
    const xh_pool_desc descs[] = {
        {.texture = RGBA(.width = 8, .height = 8), .block_size = 4 * MIB, .min_blocks = 2, .name = "textures"},
        {.buffer = BUFFER(1, XH_BUFFER_VERTEX),
         .algorithm = XH_ALGORITHM_LINEAR,
         .block_size = 4 * MIB,
         .min_blocks = 1},
        {.buffer = BUFFER(1, XH_BUFFER_VERTEX),
         .access = XH_ACCESS_WRITE,
         .slices = true,
         .block_size = 4 * MIB,
         .min_blocks = 2},
        {.buffer = BUFFER(1), .priority = XH_PRIORITY_HIGH},
    };
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        STEP(s, xh_create_pool(s->allocator, &descs[i], &s->pool));
        const xh_allocation_desc desc = {.pool = s->pool, .name = "pooled"};
        for (size_t j = 0; j < 3; j++)
            STEP(s, descs[i].texture
                        ? xh_create_texture(s->allocator, RGBA(.width = 1024, .height = 768), &desc, &s->held[j])
                        : xh_create_buffer(s->allocator, BUFFER(3 * MIB, XH_BUFFER_VERTEX), &desc, &s->held[j]));
        if (xh_get_device_info(s->allocator)->has_repriority)
            STEP(s, xh_set_pool_priority(s->pool, XH_PRIORITY_LOW));
        xh_reset_pool(s->pool);
        memset(s->held, 0, sizeof s->held);
        assert_ok(xh_destroy_pool(s->pool));
        s->pool = NULL;
    }
}

static void pools_of_every_sort(void **state)
{
    (void)state;
    sweep(play_pools, NULL);
}

static void play_aliases_and_pages(scene *s)
{
    const xh_requirements page = {2 * MIB, 64 * KIB, .contents = XH_CONTENTS_TEXTURES};
    STEP(s, xh_allocate_pages(s->allocator, &page, DESC(.name = "page"), 7, &s->held[10]));
    STEP(s,
         xh_create_buffer(s->allocator, BUFFER(MIB), DESC(.access = XH_ACCESS_WRITE, .can_alias = true), &s->held[0]));
    sim_allow_aliasing(true);
    STEP(s, xh_alias_buffer(s->held[0], 64 * KIB, BUFFER(KIB), &s->held[1]));
    STEP(s, xh_write(s->held[1], 0, "x", 1));
    STEP(s, xh_alias_texture(s->held[10], 0, RGBA(.width = 64, .height = 64), &s->held[2]));
    STEP(s, xh_alias_texture(s->held[10], 0, RGBA(.width = 32, .height = 32), &s->held[20]));
}

static void aliases_and_pages(void **state)
{
    (void)state;
    sweep(play_aliases_and_pages, NULL);
}

static void play_budgets(scene *s)
{
    const xh_device_info *device = xh_get_device_info(s->allocator);
    STEP(s, xh_reserve(s->allocator, &(xh_requirements){40 * MIB, .contents = XH_CONTENTS_BUFFERS}, NULL));
    xh_refresh_budget(s->allocator);
    STEP(s, xh_create_buffer(s->allocator, BUFFER(MIB), DESC(.within_budget = true), &s->held[0]));
    STEP(s, xh_create_buffer(s->allocator, BUFFER(MIB),
                             DESC(.priority = XH_PRIORITY_LOW, .placement = XH_PLACEMENT_DEDICATED), &s->held[1]));
    if (device->has_repriority)
        STEP(s, xh_set_priority(s->held[1], XH_PRIORITY_HIGH));
    for (size_t i = 0; i < 2 && device->has_residency; i++) {
        STEP(s, xh_evict(s->held[i]));
        STEP(s, xh_make_resident(s->held[i]));
    }
    xh_trim(s->allocator);
}

static void reservations_priority_and_residency(void **state)
{
    (void)state;
    sweep(play_budgets, &(xh_allocator_settings){.block_size = 16 * MIB});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_and_placement),
        cmocka_unit_test(failed_calls_leave_a_profiler_balanced),
        cmocka_unit_test(the_same_with_the_debug_switches),
        cmocka_unit_test(many_small_allocations),
        cmocka_unit_test(mapping_and_flushing),
        cmocka_unit_test(questions_names_and_dumps),
        cmocka_unit_test(pools_of_every_sort),
        cmocka_unit_test(the_idle_call),
        cmocka_unit_test(statistics_and_the_summary),
        cmocka_unit_test(virtual_spaces),
        cmocka_unit_test(aliases_and_pages),
        cmocka_unit_test(reservations_priority_and_residency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
