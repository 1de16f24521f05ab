/* The world, the choice of each operation, and the accounting. */
#include "model.h"

#include "support/thread.h"

static void on_block(void *context, const xh_block_event *event)
{
    world *w = context;
    counter_add(&w->block_count, event->created ? 1 : -1);
    counter_add(&w->block_bytes, (event->created ? 1 : -1) * (int64_t)event->size);
}

static void on_log(void *context, xh_log_level level, const char *message)
{
    world *w = context;
    if (level == XH_LOG_ERROR && counter_add(&w->complaints, 1) == 1)
        fprintf(stderr, "%s\n", message);
}

static bool on_pressure(void *context, const xh_pressure *pressure)
{
    model *m = ((world *)context)->evictor;
    for (uint32_t slot = 0; m && slot < MODEL_SLOTS; slot++) {
        const entry *it = &m->entries[slot];
        if (it->allocation && it->info.heap == pressure->heap && it->info.size >= pressure->size / 16) {
            model_free(m, slot);
            return true;
        }
    }
    return false;
}

world *world_create(uint32_t device, uint64_t seed, bool threaded, uint32_t crowd_size)
{
    world *w = checked_calloc(1, sizeof *w);
    rng random = {seed};
    w->device = sim_fixture_open(device);
    w->threaded = threaded;
    w->settings = (xh_allocator_settings){.host = counting_host_allocator(&w->host),
                                          .context = w,
                                          .log = on_log,
                                          .on_block = on_block,
                                          .on_pressure = on_pressure};
    w->settings.block_size = rng_below(&random, 3) ? 0 : rng_size(&random, MIB, 32 * MIB);
    w->settings.max_empty_bytes = rng_below(&random, 4) ? 0 : rng_size(&random, 1, 64 * MIB);
    w->settings.debug.guard_bytes = rng_below(&random, 8) ? 0 : (uint32_t)rng_size(&random, 1, 256);
    w->settings.debug.track_frees = rng_below(&random, 8) == 0;
    w->crowd_size = crowd_size;
    if (crowd_size) {
        w->crowd_access = rng_below(&random, 2) ? XH_ACCESS_WRITE : XH_ACCESS_NONE;
        w->settings.debug = (xh_debug_desc){0}; /* or nothing would be cached */
    }
    /* Small heaps, so that they do run out: some by their cap, and some by the driver's refusal. */
    for (uint32_t heap = 0; heap < XH_MAX_HEAPS; heap++) {
        uint64_t *limit = &w->device.driver->heap_limits[heap];
        *(rng_below(&random, 2) ? limit : &w->settings.heap_caps[heap]) =
            rng_size(&random, 32, 200) * MIB + (crowd_size ? 512 * MIB : 0);
    }
    assert_ok(w->device.api->create_allocator(&w->device, &w->settings, &w->allocator));
    w->info = xh_get_device_info(w->allocator);
    assert_ok(w->device.api->create_queue(&w->device, w->allocator, false, &w->queue));
    if (rng_below(&random, 2))
        assert_ok(w->device.api->create_queue(&w->device, w->allocator, true, &w->copy_queue));
    assert_ok(xh_create_uploader(&(xh_uploader_desc){w->queue, w->copy_queue, MIB}, &w->uploader));
    return w;
}

void world_destroy(world *w)
{
    xh_destroy_uploader(w->uploader);
    xh_destroy_queue(w->copy_queue);
    xh_destroy_queue(w->queue);
    xh_trim(w->allocator);
    /* Tracked frees hold on to nothing either. */
    assert_int_equal(w->device.driver->live_memories, 0);
    assert_int_equal(xh_destroy_allocator(w->allocator), 0);
    assert_int_equal(w->block_count, 0);
    assert_int_equal(w->complaints, 0);
    assert_int_equal(w->host.live, 0);
    sim_fixture_close(&w->device);
    free(w);
}

model *model_create(world *w, uint64_t seed)
{
    model *m = checked_calloc(1, sizeof *m);
    m->world = w;
    m->random.state = seed;
    m->crowd = checked_calloc(w->crowd_size + 1, sizeof *m->crowd);
    return m;
}

void model_destroy(model *m)
{
    for (uint32_t slot = 0; slot < MODEL_SLOTS; slot++)
        model_free(m, slot);
    for (size_t i = 0; i < MODEL_POOLS; i++)
        assert_ok(xh_destroy_pool(m->pools[i].pool));
    model_disperse(m);
    if (m->error[0])
        fail_msg("%s", m->error);
    free(m->crowd);
    free(m);
}

bool model_mismatch(model *m, const char *what, const char *file, int line)
{
    if (!m->error[0])
        snprintf(m->error, sizeof m->error, "%s:%d: %s, at operation %.0f on %s. Last error: %s", file, line, what,
                 (double)m->operations, m->world->device.name, xh_last_error());
    return false;
}

bool model_succeeds(model *m, xh_result result, const char *call, const char *file, int line)
{
    const bool full = result == XH_ERROR_OUT_OF_DEVICE_MEMORY || result == XH_ERROR_TOO_MANY_OBJECTS;
    const bool injected = m->fault_armed && (result == XH_ERROR_OUT_OF_HOST_MEMORY || result == XH_ERROR_DRIVER);
    m->failures += result != XH_OK;
    if (result != XH_OK && !full && !injected)
        model_mismatch(m, call, file, line);
    return result == XH_OK;
}

/* D3D12 does not say what a committed resource really takes, so the count may be a page off for each. */
static bool matches_driver(const world *w, uint64_t counted, uint64_t in_driver)
{
    const uint64_t slack = w->info->api == XH_API_D3D12 ? 64 * KIB * w->device.driver->live_memories : 0;
    return counted <= in_driver + slack && in_driver <= counted + slack;
}

static void check_heap(model *m, uint32_t heap, xh_counts expected)
{
    const world *w = m->world;
    const xh_counts counts = xh_get_counts(w->allocator, heap);
    CHECK(m, counts.allocation_count == expected.allocation_count);
    CHECK(m, counts.allocation_bytes == expected.allocation_bytes);
    CHECK(m, matches_driver(w, counts.block_bytes, w->device.driver->heap_bytes[heap]));
    CHECK(m, !w->settings.heap_caps[heap] || counts.block_bytes <= w->settings.heap_caps[heap]);
}

static void check_blocks(model *m)
{
    const world *w = m->world;
    CHECK(m, (uint64_t)w->block_count == w->device.driver->live_memories);
    CHECK(m, matches_driver(w, (uint64_t)w->block_bytes, w->device.driver->live_bytes));
    CHECK(m, w->device.driver->violations == 0);
}

void model_assert_totals(model *const *models, size_t count)
{
    const world *w = models[0]->world;
    xh_trim_uploader(w->uploader);
    for (uint32_t heap = 0; heap < w->info->heap_count; heap++) {
        xh_counts sum = {0};
        for (size_t i = 0; i < count; i++) {
            sum.allocation_count += models[i]->expected[heap].allocation_count;
            sum.allocation_bytes += models[i]->expected[heap].allocation_bytes;
        }
        check_heap(models[0], heap, sum);
    }
    check_blocks(models[0]);
    model_check_crowds(models, count);
    for (size_t i = count; i-- > 0;) {
        if (models[i]->error[0])
            fail_msg("%s", models[i]->error);
    }
}

static void reserve(model *m, uint32_t slot)
{
    const xh_requirements room = {rng_size(&m->random, 1, 16 * MIB), .contents = (xh_contents)(1 + slot % 3)};
    (void)SUCCEEDS(m, xh_reserve(m->world->allocator, &room, NULL));
}

static void trim(model *m, uint32_t slot)
{
    if (slot % 2)
        xh_refresh_budget(m->world->allocator);
    const uint64_t before = m->world->threaded ? 0 : m->world->device.driver->live_bytes;
    const uint64_t returned = xh_trim(m->world->allocator);
    CHECK(m, m->world->threaded || returned == before - m->world->device.driver->live_bytes);
}

static void allocate_pages(model *m, uint32_t slot)
{
    const xh_requirements page = {64 * KIB, 64 * KIB, .contents = XH_CONTENTS_TEXTURES};
    xh_allocation *pages[64];
    const size_t count = 1 + slot % COUNT_OF(pages);
    if (!SUCCEEDS(m, xh_allocate_pages(m->world->allocator, &page, NULL, count, pages)))
        return;
    for (size_t i = 0; i < count; i++) {
        CHECK(m, xh_get_info(pages[i]).offset % page.alignment == 0);
        xh_free(pages[i]);
    }
}

/* Whole blocks are evicted only once all in them are, so this takes every allocation, and allocates meanwhile. */
static void evict_and_return(model *m, uint32_t slot)
{
    const xh_device_info *device = m->world->info;
    const entry *chosen = &m->entries[slot];
    if (device->has_repriority && chosen->info.placement == XH_PLACEMENT_DEDICATED)
        (void)SUCCEEDS(m, xh_set_priority(chosen->allocation, XH_PRIORITY_HIGH));
    if (!device->has_residency)
        return;
    model_free(m, slot);
    for (const entry *it = m->entries; it < m->entries + MODEL_SLOTS; it++) {
        if (it->allocation && !it->loose)
            (void)SUCCEEDS(m, xh_evict(it->allocation));
    }
    model_allocate(m, slot);
    for (const entry *it = m->entries; it < m->entries + MODEL_SLOTS; it++) {
        if (it->allocation && !it->loose)
            CHECK(m, xh_make_resident(it->allocation) == XH_OK);
    }
}

static bool count_visit(void *context, const xh_visit *visit)
{
    (void)visit;
    ++*(uint64_t *)context;
    return true;
}

static void inspect(model *m, uint32_t slot)
{
    const world *w = m->world;
    uint64_t expected = m->member_count, aliases = 0, visited = 0;
    for (size_t i = 0; i < MODEL_SLOTS; i++) {
        expected += m->entries[i].allocation != NULL;
        aliases += m->entries[i].alias != NULL;
    }
    xh_allocator_statistics statistics;
    if (SUCCEEDS(m, xh_get_statistics(w->allocator, &statistics))) {
        const xh_statistics *total = &statistics.total;
        CHECK(m,
              total->counts.block_bytes == total->counts.allocation_bytes + total->padding_bytes + total->free_bytes);
        CHECK(m, w->threaded || total->counts.allocation_count == expected);
    }
    if (SUCCEEDS(m, xh_visit_allocations(w->allocator, count_visit, &visited)))
        CHECK(m, w->threaded || visited == expected + aliases);
    char *json = NULL;
    if (slot % 4 == 0 && SUCCEEDS(m, xh_dump(w->allocator, XH_DUMP_MAP, &json)))
        CHECK(m, json[0] == '{');
    xh_free_dump(json);
    if (w->settings.debug.guard_bytes)
        (void)SUCCEEDS(m, xh_check_guards(w->allocator));
}

static void allocate_under_pressure(model *m, uint32_t slot)
{
    const bool evicts = !m->world->threaded && one_in(m, 2);
    if (evicts)
        m->world->evictor = m;
    model_allocate(m, slot);
    if (evicts)
        m->world->evictor = NULL;
}

/* Tides of filling and emptying make blocks come and go. */
static void allocate_or_free(model *m, uint32_t slot)
{
    const uint64_t tide = m->operations / 2048 % 4;
    if (!m->entries[slot].allocation) {
        if (tide != 3 || one_in(m, 8))
            allocate_under_pressure(m, slot);
    } else if (tide != 1 || one_in(m, 4)) {
        model_free(m, slot);
    }
}

/* Beside other threads, one of its own does this. */
static void defragment(model *m, uint32_t slot)
{
    if (!m->world->threaded)
        model_defragment(m, slot);
}

typedef struct operation {
    void (*run)(model *m, uint32_t slot);
    uint32_t weight; /* of 4096 */
    bool takes_faults;
} operation;

static const operation *draw_operation(model *m)
{
    static const operation operations[] = {
        {allocate_or_free, 3400, true},
        {model_touch, 600, true},
        {model_alias, 50, true},
        {model_change_pool, 12, true},
        {model_transfer, 16, false},
        {model_run_frames, 2, false},
        {model_share, 2, true},
        {reserve, 2, true},
        {trim, 4, true},
        {inspect, 2, true},
        {defragment, 6, true},
        {allocate_pages, 1, true},
        {evict_and_return, 1, false},
    };
    static const operation surge = {model_surge, .takes_faults = true}, stir = {model_stir, .takes_faults = true};
    if (m->world->crowd_size && one_in(m, 4))
        return one_in(m, 64) ? &surge : &stir;
    for (;;) {
        uint64_t lot = rng_below(&m->random, 4096);
        for (size_t i = 0; i < COUNT_OF(operations); lot -= operations[i++].weight) {
            if (lot < operations[i].weight)
                return &operations[i];
        }
    }
}

static void arm_fault(model *m, bool armed)
{
    static const sim_outcome outcomes[] = {SIM_OUT_OF_DEVICE_MEMORY, SIM_OUT_OF_HOST_MEMORY, SIM_UNKNOWN_ERROR};
    const uint64_t count = armed ? 1 + rng_below(&m->random, 3) : 0, skipped = rng_below(&m->random, 3);
    const bool in_driver = one_in(m, 2);
    m->fault_armed = armed;
    counting_host_refuse(&m->world->host, (int64_t)skipped, in_driver ? 0 : (int64_t)count);
    sim_refuse_calls(m->world->device.driver, NULL, skipped, in_driver ? count : 0, outcomes[rng_below(&m->random, 3)]);
}

void model_run(model *m, uint64_t operations)
{
    const world *w = m->world;
    for (const uint64_t end = m->operations + operations; m->operations < end && !m->error[0]; m->operations++) {
        const operation *next = draw_operation(m);
        if (!w->threaded && next->takes_faults && one_in(m, 32))
            arm_fault(m, true);
        next->run(m, (uint32_t)rng_below(&m->random, MODEL_SLOTS));
        if (m->fault_armed)
            arm_fault(m, false);
        if (w->threaded) {
            if (one_in(m, 3))
                model_let_move(m, (uint32_t)rng_below(&m->random, MODEL_SLOTS));
            continue;
        }
        for (uint32_t heap = 0; heap < w->info->heap_count; heap++)
            check_heap(m, heap, m->expected[heap]);
        check_blocks(m);
    }
}

void read_arguments(int argc, char **argv, uint64_t *operations, uint64_t *seed)
{
    uint64_t *const values[] = {operations, seed};
    for (int i = 1; i < argc; i++) {
        char *end = NULL;
        const uint64_t value = strtoull(argv[i], &end, 10);
        if (i > 2 || end == argv[i] || *end) {
            fprintf(stderr, "usage: %s [OPERATIONS [SEED]]\n", argv[0]);
            exit(2);
        }
        *values[i - 1] = value;
    }
}
