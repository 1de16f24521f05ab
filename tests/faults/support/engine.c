/* The engine model's workers, and the operations that begin and end assets. */
#include "engine.h"

bool worker_mismatch(worker *w, const char *what, const char *file, int line)
{
    if (w->error[0] == '\0')
        (void)snprintf(w->error, sizeof(w->error), "%s, operation %.0f: %s at %s:%d; the last error was: %s",
                       w->engine->device.name, (double)w->totals.operations, what, file, line, xh_last_error());
    return false;
}

bool worker_tries(worker *w, xh_result result, bool may_refuse, xh_result refusal, const char *call, const char *file,
                  int line)
{
    w->totals.refusals += result != XH_OK;
    if (result != XH_OK && (!may_refuse || result != refusal))
        (void)worker_mismatch(w, call, file, line);
    return result == XH_OK;
}

static void create_buffer(worker *w, asset *a)
{
    static const xh_access accesses[] = {XH_ACCESS_NONE,           XH_ACCESS_NONE,  XH_ACCESS_WRITE_OR_STAGE,
                                         XH_ACCESS_WRITE_OR_STAGE, XH_ACCESS_WRITE, XH_ACCESS_READ};
    a->size = chance(w, 64) ? rng_size(&w->random, 32 * KIB, 200 * KIB) : rng_size(&w->random, 4, 2 * KIB);
    a->is_pooled = chance(w, 4);
    a->stays = chance(w, 8);
    xh_allocation_desc desc = {.pool = a->is_pooled ? w->pool : NULL, .name = chance(w, 4) ? "asset" : NULL};
    if (!a->is_pooled) {
        desc.access = accesses[rng_below(&w->random, COUNT_OF(accesses))];
        desc.memory_types = w->engine->memory_types;
        desc.placement = chance(w, 6) ? XH_PLACEMENT_SLICE : XH_PLACEMENT_AUTO;
    }
    const xh_buffer_desc buffer = {a->size, XH_BUFFER_VERTEX | (a->stays ? XH_BUFFER_ADDRESS : 0)};
    if (!MUST(w, xh_create_buffer(w->engine->allocator, &buffer, &desc, &a->allocation)))
        return;
    /* The info has the place, which another thread's run may be changing. */
    xh_set_pinned(a->allocation, true);
    const xh_allocation_info info = xh_get_info(a->allocation);
    xh_set_pinned(a->allocation, false);
    a->is_mappable = info.mappable;
    a->offset = info.offset;
}

static void op_create(worker *w, asset *a)
{
    if (a->allocation)
        return;
    *a = (asset){.is_texture = chance(w, 3), .state = XH_STATE_UNDEFINED};
    if (a->is_texture) {
        const xh_texture_desc texture = {TEXTURE_SIDE, TEXTURE_SIDE, .format = XH_FORMAT_R8_UNORM,
                                         .usage = XH_TEXTURE_SAMPLED | (chance(w, 2) ? XH_TEXTURE_RENDER_TARGET : 0)};
        a->size = (size_t)TEXTURE_SIDE * TEXTURE_SIDE;
        a->is_shared = w->fence && chance(w, 16);
        const xh_allocation_desc desc = {.shared = a->is_shared};
        a->is_told = MUST(w, xh_create_texture(w->engine->allocator, &texture, &desc, &a->allocation)) && a->is_shared;
        if (a->is_told)
            (void)MUST(w, xh_set_texture_state(a->allocation, XH_STATE_UNDEFINED));
    } else {
        create_buffer(w, a);
    }
    a->bytes = checked_calloc(1, a->size);
    if (a->allocation)
        op_upload(w, a);
}

static void forget(worker *w, asset *a)
{
    if (a->stays)
        (void)HOLDS(w, !a->allocation || xh_get_info(a->allocation).offset == a->offset);
    for (open_staging *s = w->stagings; s < w->stagings + ENGINE_STAGINGS; s++) {
        w->totals.early_frees += s->target == a;
        s->target = s->target != a ? s->target : NULL;
    }
    w->totals.early_frees += a->unsubmitted != 0;
    free(a->bytes);
    *a = (asset){0};
}

static void op_free(worker *w, asset *a)
{
    xh_allocation *allocation = a->allocation;
    xh_ticket ticket = a->own_work;
    const uint64_t way = rng_below(&w->random, 4);
    if (way < 2)
        wait_for_own_work(w, a);
    forget(w, a);
    if (way < 2)
        xh_free(allocation);
    else if (way == 2 && MUST(w, xh_signal_queue(w->engine->queue, &ticket)))
        (void)MUST(w, xh_free_after(ticket, allocation));
    else
        (void)MUST(w, xh_free_after_frame(w->ring, allocation));
}

static void create_pool(worker *w)
{
    const xh_buffer_desc typical = {.usage = XH_BUFFER_VERTEX | XH_BUFFER_ADDRESS};
    const xh_pool_desc desc = {.buffer = &typical,
                               .access = chance(w, 2) ? XH_ACCESS_WRITE_OR_STAGE : XH_ACCESS_NONE,
                               .algorithm = chance(w, 3) ? XH_ALGORITHM_LINEAR : XH_ALGORITHM_GENERAL};
    (void)MUST(w, xh_create_pool(w->engine->allocator, &desc, &w->pool));
}

static void op_unload(worker *w, asset *unused)
{
    (void)unused;
    for (asset *a = w->assets; a < w->assets + ENGINE_ASSETS; a++) {
        if (a->allocation && a->is_pooled) {
            wait_for_own_work(w, a);
            forget(w, a);
        }
    }
    xh_reset_pool(w->pool);
    if (chance(w, 2) && TRIES(w, xh_destroy_pool(w->pool), w->run || w->engine->threaded, XH_ERROR_IN_USE))
        create_pool(w);
}

static void create_ring(worker *w)
{
    (void)MUST(w, xh_create_frame_ring(&(xh_frame_ring_desc){w->engine->queue, 64 * KIB}, &w->ring));
}

static void op_end_frame(worker *w, asset *a)
{
    (void)a;
    if (chance(w, 16)) {
        xh_destroy_frame_ring(w->ring);
        create_ring(w);
    } else {
        (void)MUST(w, xh_end_frame(w->ring, NULL));
    }
}

static void op_advance_gpu(worker *w, asset *a)
{
    (void)a;
    engine_advance_gpu(w->engine, 1 + rng_below(&w->random, 4));
}

static const struct {
    void (*run)(worker *w, asset *a);
    uint32_t weight;
    bool needs_asset;
} operations[] = {
    {op_create, 150, false},     {op_free, 70, true},        {op_upload, 150, true},
    {op_read_back, 100, true},   {op_stage, 70, false},      {op_copy, 60, true},
    {op_capture, 20, true},      {op_touch, 100, true},      {op_record, 15, false},
    {op_submit, 40, false},      {op_finish, 8, false},      {op_draw, 40, true},
    {op_release, 60, true},      {op_defragment, 40, false}, {op_end_frame, 15, false},
    {op_advance_gpu, 20, false}, {op_unload, 3, false},      {op_replace_uploader, 2, false},
};

void worker_run(worker *w, uint64_t count)
{
    uint32_t total = 0;
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        total += operations[i].weight;
    for (uint64_t done = 0; done < count && w->error[0] == '\0';) {
        size_t chosen = 0;
        for (uint64_t pick = rng_below(&w->random, total); pick >= operations[chosen].weight;)
            pick -= operations[chosen++].weight;
        asset *a = &w->assets[rng_below(&w->random, ENGINE_ASSETS)];
        if (operations[chosen].needs_asset && !a->allocation)
            continue;
        operations[chosen].run(w, a);
        w->totals.operations++;
        if (++done % 4096 == 0)
            check_every_asset(w);
    }
    check_every_asset(w);
}

worker *worker_create(engine *e, uint64_t seed, bool defragments)
{
    worker *w = checked_calloc(1, sizeof(*w));
    w->engine = e;
    w->random = (rng){seed};
    w->defragments = defragments;
    w->uploaders[0] = e->uploader;
    open_own_uploader(w);
    create_pool(w);
    create_ring(w);
    if (e->device.can_share)
        assert_ok(xh_create_fence_pair(e->allocator, e->allocator, &(xh_fence_desc){.on_cpu = true}, &w->fence,
                                       &w->peer_fence));
    return w;
}

void worker_destroy(worker *w, engine_totals *sum)
{
    if (w->error[0] != '\0')
        fail_msg("%s", w->error);
    (void)xh_end_defrag(w->run);
    for (asset *a = w->assets; a < w->assets + ENGINE_ASSETS; a++) {
        if (a->allocation && !a->is_texture && a->is_filled)
            assert_same_bytes(engine_gpu_bytes(w->engine, a->allocation), a->bytes, a->size);
        xh_allocation *allocation = a->allocation;
        forget(w, a);
        xh_free(allocation);
    }
    close_uploader(w, 0);
    close_uploader(w, 1);
    xh_destroy_uploader(w->uploaders[1]);
    xh_destroy_frame_ring(w->ring);
    xh_destroy_fence(w->fence);
    xh_destroy_fence(w->peer_fence);
    assert_ok(xh_destroy_pool(w->pool));
    assert_string_equal(w->error, "");
    const engine_totals *own = &w->totals;
    *sum = (engine_totals){sum->operations + own->operations,
                           sum->refusals + own->refusals,
                           sum->checked_reads + own->checked_reads,
                           sum->moves + own->moves,
                           sum->cancelled_moves + own->cancelled_moves,
                           sum->early_frees + own->early_frees,
                           sum->releases + own->releases};
    free(w);
}
