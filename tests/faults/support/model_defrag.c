/* The model's defragmentation: within one model, or on a thread of its own beside many. */
#include "model.h"

#include "support/thread.h"

static xh_defrag_desc draw_desc(model *m)
{
    xh_defrag_desc desc = {0};
    desc.max_moves = one_in(m, 2) ? (uint32_t)rng_size(&m->random, 1, 32) : 0;
    desc.max_bytes = one_in(m, 4) ? rng_size(&m->random, KIB, 8 * MIB) : 256 * KIB;
    desc.only_empty_blocks = one_in(m, 4);
    desc.move_addressed = one_in(m, 2);
    /* The model copies nothing itself, so without a queue it can only forget the stamps, which no other thread may. */
    desc.queue = m->world->threaded || !one_in(m, 3) ? m->world->queue : NULL;
    return desc;
}

static void decide_moves(model *m, const xh_defrag_desc *desc, const xh_defrag_pass *pass)
{
    uint64_t bytes = 0;
    for (xh_move *move = pass->moves; move < pass->moves + pass->move_count; move++) {
        bytes += move->size;
        move->refuse = one_in(m, 16);
        move->state = XH_STATE_UNDEFINED;
        if (!desc->queue && !move->refuse)
            (void)SUCCEEDS(m, xh_remake_resource(move));
    }
    CHECK(m, bytes <= desc->max_bytes && (!desc->max_moves || pass->move_count <= desc->max_moves));
}

/* As another thread might, between the two ends of a pass. */
static void interfere(model *m, const xh_defrag_pass *pass)
{
    for (uint32_t i = 0; i < pass->move_count; i++) {
        const entry *it = pass->moves[i].user_data;
        CHECK(m, !it || (it->allocation == pass->moves[i].allocation && !it->pinned && !it->alias));
    }
    if (pass->move_count > 0 && one_in(m, 2)) {
        const entry *victim = pass->moves[rng_below(&m->random, pass->move_count)].user_data;
        if (!victim)
            return;
        const uint32_t slot = (uint32_t)(victim - m->entries);
        model_free(m, slot);
        model_allocate(m, slot);
    }
}

/* An allocation changes heaps only to come back from a spill. */
static void follow_heap(model *m, uint32_t old_heap, const xh_allocation_info *now)
{
    CHECK(m, now->heap == old_heap || (now->pool == NULL && (now->properties & XH_MEMORY_DEVICE_LOCAL) != 0));
    m->expected[old_heap].allocation_count--;
    m->expected[old_heap].allocation_bytes -= now->size;
    m->expected[now->heap].allocation_count++;
    m->expected[now->heap].allocation_bytes += now->size;
}

static void relocate(model *m, uint32_t slot)
{
    const xh_allocation_info before = m->entries[slot].info, *now = &m->entries[slot].info;
    model_locate(m, slot);
    CHECK(m, now->size == before.size && now->mappable == before.mappable);
    follow_heap(m, before.heap, now);
}

static void relocate_crowd(model *m)
{
    for (member *it = m->crowd; it < m->crowd + m->world->crowd_size; it++) {
        if (!it->allocation)
            continue;
        const xh_allocation_info now = xh_get_info(it->allocation);
        follow_heap(m, it->heap, &now);
        it->heap = now.heap;
    }
}

static void follow_moves(model *m, const xh_defrag_desc *desc, const xh_defrag_pass *pass)
{
    bool moved[MODEL_SLOTS] = {0};
    for (const xh_move *move = pass->moves; move < pass->moves + pass->move_count; move++) {
        entry *it = move->user_data;
        if (!it)
            continue;
        CHECK(m, !move->moved || (!move->refuse && move->allocation == it->allocation));
        if (!move->moved)
            continue;
        moved[it - m->entries] = true;
        m->extents[it - m->entries].memory = 0;
        it->stamp = desc->queue ? it->stamp : 0;
    }
    for (uint32_t slot = 0; slot < MODEL_SLOTS; slot++) {
        if (moved[slot])
            relocate(m, slot);
        else
            CHECK(m, xh_get_info(m->entries[slot].allocation).offset == m->entries[slot].info.offset);
    }
    relocate_crowd(m);
}

void model_defragment(model *m, uint32_t slot)
{
    const xh_defrag_desc desc = draw_desc(m);
    const bool alone = !m->world->threaded;
    xh_defrag *defrag = NULL;
    if (!SUCCEEDS(m, xh_begin_defrag(m->world->allocator, &desc, &defrag)))
        return;
    xh_defrag_pass pass = {0};
    for (uint32_t passes = 1 + slot % 4;
         passes > 0 && SUCCEEDS(m, xh_begin_defrag_pass(defrag, &pass)) && !pass.finished; passes--) {
        decide_moves(m, &desc, &pass);
        if (alone)
            interfere(m, &pass);
        else
            thread_yield();
        if (one_in(m, 16))
            break;
        (void)SUCCEEDS(m, xh_end_defrag_pass(defrag, NULL));
        if (alone)
            follow_moves(m, &desc, &pass);
    }
    m->moves += xh_end_defrag(defrag).moves;
}

void model_let_move(model *m, uint32_t slot)
{
    entry *it = &m->entries[slot];
    if (!it->allocation || it->alias || it->loose)
        return;
    it->loose = true;
    m->extents[slot].memory = 0;
    xh_set_pinned(it->allocation, false);
}

void model_pin_all(model *m)
{
    for (uint32_t slot = 0; slot < MODEL_SLOTS; slot++) {
        entry *it = &m->entries[slot];
        if (!it->loose)
            continue;
        it->loose = false;
        xh_set_pinned(it->allocation, true);
        relocate(m, slot);
    }
    relocate_crowd(m);
}
