#if XH_D3D12
#include "sim/d3d12.h"
#endif
#if XH_VULKAN
#include "sim/vulkan.h"
#endif

#include "sim_fixture.h"

void sim_fixture_close(sim_fixture *s)
{
    xh_destroy_queue(s->queue);
    s->close_device(s);
    assert_int_equal(s->host.live, 0);
    free(s);
}

static void run_on(sim_fixture *s, void (*test)(sim_fixture *s))
{
    test(s);
    sim_fixture_close(s);
}

void on_each_device(xh_allocator_settings settings, void (*test)(sim_fixture *s))
{
#if XH_VULKAN
    run_on(sim_fixture_open_vulkan(SIM_NV_BAR, settings), test);
    run_on(sim_fixture_open_vulkan(SIM_MALI, settings), test);
#endif
#if XH_D3D12
    run_on(sim_fixture_open_d3d12(SIM_D3D12_TIER_1, settings), test);
    run_on(sim_fixture_open_d3d12(SIM_D3D12_NEWEST, settings), test);
#endif
}

/* Of a texture, the end of its first row. */
static uint64_t last_mark_offset(const xh_allocation *allocation)
{
    const uint64_t width = xh_get_texture_desc(allocation).width;
    return (width != 0 ? width : xh_get_info(allocation).size) - sizeof(uintptr_t);
}

void mark_set(const sim_fixture *s, const allocation_set *c)
{
    for (size_t i = 0; i < c->count; i++) {
        const uintptr_t mark = (uintptr_t)c->items[i];
        if (mark == 0)
            continue;
        uint8_t *bytes = s->bytes(s, c->items[i]);
        memcpy(bytes, &mark, sizeof mark);
        memcpy(bytes + last_mark_offset(c->items[i]), &mark, sizeof mark);
    }
}

void check_marks(const sim_fixture *s, const allocation_set *c)
{
    for (size_t i = 0; i < c->count; i++) {
        const uintptr_t mark = (uintptr_t)c->items[i];
        if (mark == 0)
            continue;
        const uint8_t *bytes = s->bytes(s, c->items[i]);
        assert_same_bytes(bytes, &mark, sizeof mark);
        assert_same_bytes(bytes + last_mark_offset(c->items[i]), &mark, sizeof mark);
    }
}

void copy_like_the_gpu(void *context, xh_move *move)
{
    const sim_fixture *s = context;
    assert_ok(xh_remake_resource(move));
    const uint8_t *from = s->bytes(s, move->allocation);
    uint8_t *to = s->bytes(s, move->destination);
    const uint64_t last = last_mark_offset(move->allocation);
    memcpy(to, from, sizeof(uintptr_t));
    memcpy(to + last, from + last, sizeof(uintptr_t));
}

void run_through_failures(sim_fixture *s, xh_queue *queue)
{
    xh_defrag *defrag = NULL;
    if (begin_run(s->allocator, DEFRAG(.queue = queue), &defrag) != XH_OK) {
        assert_null(defrag);
        return;
    }
    xh_defrag_pass pass = {0};
    for (uint32_t failures = 0; !pass.finished && failures < 3;) {
        xh_result result = xh_begin_defrag_pass(defrag, &pass);
        for (uint32_t i = 0; i < pass.move_count && queue == NULL; i++) {
            if (xh_remake_resource(&pass.moves[i]) == XH_OK)
                copy_like_the_gpu(s, &pass.moves[i]);
        }
        if (result == XH_OK && !pass.finished)
            result = xh_end_defrag_pass(defrag, NULL);
        for (uint32_t i = 0; i < pass.move_count; i++)
            assert_true(result == XH_OK || !pass.moves[i].moved);
        assert_true(result == XH_OK || xh_last_error()[0] != '\0');
        failures += result != XH_OK;
    }
    xh_end_defrag(defrag);
}
