/* The engine model's own commands, its hand-overs and its defragmentation. The library's recording functions stand in
 * for the native calls: like those, they leave no trace in what crossheap knows of a resource. */
#include "engine.h"

#include "support/fixture.h"

void wait_for_own_work(worker *w, asset *a)
{
    (void)MUST(w, xh_wait_ticket(a->own_work, XH_WAIT_FOREVER));
    a->own_work = (xh_ticket){0};
}

/* What an engine does before it names a resource in commands. Beside another thread's run, it pins it for good. */
static xh_resource fetch(worker *w, asset *a)
{
    if (w->engine->threaded)
        xh_set_pinned(a->allocation, true);
    fixture_fetch_handle(a->allocation);
    return xh_resource_of(a->allocation);
}

static void record_copy(xh_commands *commands, xh_allocation *from, xh_allocation *to, uint64_t size)
{
    const xh_resource source = xh_resource_of(from), destination = xh_resource_of(to);
    const xh_barrier before[] = {{source, XH_STATE_COMMON, XH_STATE_COPY_SOURCE},
                                 {destination, XH_STATE_COMMON, XH_STATE_COPY_DESTINATION}};
    const xh_barrier after[] = {{source, XH_STATE_COPY_SOURCE, XH_STATE_COMMON},
                                {destination, XH_STATE_COPY_DESTINATION, XH_STATE_COMMON}};
    xh_record_barriers(commands, before, 2);
    xh_record_byte_copy(commands,
                        &(xh_byte_copy){source, destination, xh_buffer_offset(from), xh_buffer_offset(to), size});
    xh_record_barriers(commands, after, 2);
}

static bool has_open_staging(const worker *w, const asset *a)
{
    bool has_one = false;
    for (const open_staging *s = w->stagings; s < w->stagings + ENGINE_STAGINGS; s++)
        has_one |= s->target == a;
    return has_one;
}

/* A frame reads a buffer, and must see what it held then, whatever is uploaded later. */
static void read_in_frame(worker *w, asset *a)
{
    if (w->read_count == ENGINE_READS)
        op_finish(w, NULL);
    xh_queue *queue = w->engine->queue;
    (void)fetch(w, a);
    if (xh_check_copy(queue, a->allocation, false) != XH_OK)
        return;
    uint8_t *data = checked_calloc(2, a->size);
    pending_read *p = &w->reads[w->read_count++];
    *p = (pending_read){memcpy(data + a->size, a->bytes, a->size), data, NULL, a->size};
    const xh_allocation_desc desc = {.access = XH_ACCESS_READ, .pinned = true};
    xh_commands *commands = NULL;
    if (MUST(w, xh_create_buffer(w->engine->allocator, &(xh_buffer_desc){a->size}, &desc, &p->buffer)) &&
        MUST(w, xh_begin_commands(queue, &commands))) {
        record_copy(commands, a->allocation, p->buffer, a->size);
        (void)MUST(w, xh_submit_commands(queue, commands, NULL, &a->own_work));
    }
}

static void change_state(worker *w, asset *a)
{
    static const xh_state states[] = {XH_STATE_READ, XH_STATE_COMMON, XH_STATE_COPY_SOURCE, XH_STATE_COPY_DESTINATION};
    const xh_barrier barrier = {fetch(w, a), a->state, states[rng_below(&w->random, COUNT_OF(states))]};
    xh_commands *commands = NULL;
    if (!MUST(w, xh_begin_commands(w->engine->queue, &commands)))
        return;
    xh_record_barriers(commands, &barrier, 1);
    (void)MUST(w, xh_submit_commands(w->engine->queue, commands, NULL, &a->own_work));
    a->state = barrier.after;
    a->is_told |= chance(w, 4);
    if (a->is_told)
        (void)MUST(w, xh_set_texture_state(a->allocation, a->state));
}

/* Work that is submitted before xh_submit_uploads may or may not see an upload, so there is none. */
void op_draw(worker *w, asset *a)
{
    if (a->is_filled && a->unsubmitted == 0 && !(a->is_texture && has_open_staging(w, a)))
        (a->is_texture ? change_state : read_in_frame)(w, a);
}

/* The peer must see every upload that came before the release. */
void op_release(worker *w, asset *a)
{
    if (!a->is_shared || !a->is_filled)
        return;
    xh_queue *queue = w->engine->queue;
    const xh_handover_item item = {a->allocation, a->state};
    const xh_handover_desc release = {&item, 1, w->fence, w->fence_value + 1};
    const bool may_refuse = (w->is_manual && (a->unsubmitted & 2) != 0) || has_open_staging(w, a);
    if (!TRIES(w, xh_release(queue, &release), may_refuse, XH_ERROR_IN_USE))
        return;
    (void)HOLDS(w, memcmp(engine_gpu_bytes(w->engine, a->allocation), a->bytes, a->size) == 0);
    (void)HOLDS(w, xh_upload_texture(w->uploaders[0], a->allocation, &(xh_texture_transfer){.before = a->state},
                                     a->bytes, a->size) == XH_ERROR_IN_USE);
    w->fence_value += 2;
    (void)MUST(w, xh_release(queue, &(xh_handover_desc){.fence = w->peer_fence, .value = w->fence_value}));
    (void)MUST(w, xh_acquire(queue, &(xh_handover_desc){&item, 1, w->fence, w->fence_value}));
    w->totals.releases++;
}

/* The manual's way to copy buffers oneself. */
static void copy_moves(worker *w)
{
    xh_queue *queue = w->engine->queue;
    xh_commands *commands = NULL;
    if (!MUST(w, xh_begin_commands(queue, &commands)))
        return;
    for (xh_move *move = w->pass.moves; move < w->pass.moves + w->pass.move_count; move++) {
        if (xh_get_info(move->allocation).kind == XH_KIND_BUFFER &&
            xh_check_copy(queue, move->allocation, false) == XH_OK &&
            xh_check_copy(queue, move->allocation, true) == XH_OK && MUST(w, xh_remake_resource(move)))
            record_copy(commands, move->allocation, move->destination, move->size);
    }
    xh_ticket ticket = {0};
    if (MUST(w, xh_submit_commands(queue, commands, NULL, &ticket)))
        (void)MUST(w, xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    /* As after any of its own commands that write mappable memory. */
    for (const xh_move *move = w->pass.moves; move < w->pass.moves + w->pass.move_count; move++) {
        if (xh_get_info(move->destination).mappable)
            (void)MUST(w, xh_invalidate(move->destination, 0, XH_WHOLE_SIZE));
    }
}

static void end_pass(worker *w)
{
    for (asset *a = w->assets; a < w->assets + ENGINE_ASSETS && w->copies_itself; a++)
        wait_for_own_work(w, a);
    (void)MUST(w, xh_end_defrag_pass(w->run, NULL));
    for (const xh_move *move = w->pass.moves; move < w->pass.moves + w->pass.move_count; move++) {
        w->totals.moves += move->moved;
        w->totals.cancelled_moves += !move->moved && !move->refuse;
    }
    w->is_in_pass = false;
}

/* One step of a run, so that every other operation can come between any two. */
void op_defragment(worker *w, asset *a)
{
    (void)a;
    if (!w->defragments)
        return;
    if (!w->run) {
        w->copies_itself = !w->engine->threaded && chance(w, 3);
        const xh_defrag_desc desc = {.queue = w->copies_itself ? NULL : w->engine->queue, .max_moves = 16};
        (void)MUST(w, xh_begin_defrag(w->engine->allocator, &desc, &w->run));
        return;
    }
    if (!w->is_in_pass && MUST(w, xh_begin_defrag_pass(w->run, &w->pass))) {
        w->is_in_pass = !w->pass.finished;
        w->has_copied = !w->copies_itself;
    } else if (w->is_in_pass && !w->has_copied) {
        copy_moves(w);
        w->has_copied = true;
    } else if (w->is_in_pass) {
        end_pass(w);
    }
    if (w->pass.finished || chance(w, 32)) {
        (void)xh_end_defrag(w->run);
        w->run = NULL;
        w->pass = (xh_defrag_pass){0};
        w->is_in_pass = false;
    }
}
