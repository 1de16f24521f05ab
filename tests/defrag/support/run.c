#include "run.h"

bool keeps_defaults;

static void check_caps(const xh_defrag_desc *desc, const xh_defrag_pass *pass)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < pass->move_count; i++)
        bytes += pass->moves[i].size;
    assert_true(desc == NULL || desc->max_moves == 0 || pass->move_count <= desc->max_moves);
    assert_true(desc == NULL || desc->max_bytes == 0 || bytes <= desc->max_bytes);
}

xh_result begin_run(xh_allocator *allocator, const xh_defrag_desc *desc, xh_defrag **defrag)
{
    if (xh_get_device_info(allocator)->api != XH_API_D3D12)
        return xh_begin_defrag(allocator, desc, defrag);
    xh_defrag_desc all = desc != NULL ? *desc : (xh_defrag_desc){0};
    all.move_addressed |= !keeps_defaults;
    return xh_begin_defrag(allocator, &all, defrag);
}

xh_defrag_totals defragment(xh_allocator *allocator, const xh_defrag_desc *desc, move_handler *handle, void *context)
{
    xh_defrag *defrag = NULL;
    xh_defrag_totals seen = {0};
    assert_ok(begin_run(allocator, desc, &defrag));
    for (uint32_t passes = 0;; passes++) {
        xh_defrag_pass pass;
        assert_true(passes < 100000);
        assert_ok(xh_begin_defrag_pass(defrag, &pass));
        if (pass.finished)
            break;
        check_caps(desc, &pass);
        for (uint32_t i = 0; i < pass.move_count && handle != NULL; i++)
            handle(context, &pass.moves[i]);
        assert_ok(xh_end_defrag_pass(defrag, NULL));
        for (uint32_t i = 0; i < pass.move_count; i++) {
            seen.moves += pass.moves[i].moved;
            seen.bytes_moved += pass.moves[i].moved ? pass.moves[i].size : 0;
        }
    }
    const xh_defrag_totals totals = xh_end_defrag(defrag);
    assert_int_equal(totals.moves, seen.moves);
    assert_int_equal(totals.bytes_moved, seen.bytes_moved);
    return totals;
}

xh_defrag *begin_first_pass(xh_allocator *allocator, const xh_defrag_desc *desc, xh_defrag_pass *pass)
{
    xh_defrag *defrag = NULL;
    assert_ok(begin_run(allocator, desc, &defrag));
    assert_ok(xh_begin_defrag_pass(defrag, pass));
    assert_true(pass->move_count != 0);
    return defrag;
}

void refuse_move(void *context, xh_move *move)
{
    (void)context;
    move->refuse = true;
}

void tell_state(void *context, xh_move *move)
{
    move->state = *(const xh_state *)context;
}

xh_queue *open_queue(fixture *r)
{
    xh_queue *queue = NULL;
#if XH_VULKAN
    if (r->api == XH_API_VULKAN) {
        const xh_vk_queue_desc desc = {.queue = r->vulkan->graphics.queue, .family = r->vulkan->graphics.family};
        assert_ok(xh_vk_create_queue(r->allocator, &desc, &queue));
    }
#endif
#if XH_D3D12
    if (r->api == XH_API_D3D12)
        assert_ok(xh_d3d12_create_queue(r->allocator, &(xh_d3d12_queue_desc){.queue = r->d3d12->queue}, &queue));
#endif
    return queue;
}

static allocation_set empty_set(size_t count)
{
    return (allocation_set){checked_calloc(count, sizeof(xh_allocation *)), count};
}

allocation_set create_buffer_set(xh_allocator *allocator, size_t count, uint64_t size, const xh_allocation_desc *desc)
{
    const allocation_set c = empty_set(count);
    for (size_t i = 0; i < count; i++)
        assert_ok(xh_create_buffer(allocator, &(xh_buffer_desc){size, XH_BUFFER_VERTEX}, desc, &c.items[i]));
    return c;
}

allocation_set create_texture_set(xh_allocator *allocator, size_t count, const xh_texture_desc *texture)
{
    const allocation_set c = empty_set(count);
    for (size_t i = 0; i < count; i++)
        assert_ok(xh_create_texture(allocator, texture, DESC(.placement = XH_PLACEMENT_SUBALLOCATED), &c.items[i]));
    return c;
}

allocation_set create_memory_set(xh_allocator *allocator, size_t count, uint64_t size, const xh_allocation_desc *desc)
{
    const allocation_set c = empty_set(count);
    const xh_requirements requirements = {.size = size, .alignment = 256, .contents = XH_CONTENTS_BUFFERS};
    for (size_t i = 0; i < count; i++)
        assert_ok(xh_allocate(allocator, &requirements, desc, &c.items[i]));
    return c;
}

void thin_out(allocation_set *c, size_t period)
{
    size_t kept = 0;
    for (size_t i = 0; i < c->count; i++) {
        if (i % period == period - 1)
            c->items[kept++] = c->items[i];
        else
            xh_free(c->items[i]);
    }
    c->count = kept;
}

void free_set(allocation_set *c)
{
    for (size_t i = 0; i < c->count; i++)
        xh_free(c->items[i]);
    free(c->items);
    *c = (allocation_set){0};
}

void forget_item(allocation_set *c, const xh_allocation *item)
{
    for (size_t i = 0; i < c->count; i++)
        c->items[i] = c->items[i] != item ? c->items[i] : NULL;
}

void fill_set(fixture *r, const allocation_set *c)
{
    for (size_t i = 0; i < c->count; i++) {
        if (c->items[i] != NULL)
            fixture_fill(r, c->items[i], (uintptr_t)c->items + i);
    }
}

void check_set(fixture *r, const allocation_set *c)
{
    for (size_t i = 0; i < c->count; i++) {
        if (c->items[i] != NULL)
            fixture_check(r, c->items[i], (uintptr_t)c->items + i);
    }
}

uint64_t block_count(xh_allocator *allocator)
{
    return xh_get_counts(allocator, XH_ALL_HEAPS).block_count;
}
