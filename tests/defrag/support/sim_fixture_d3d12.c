#include "sim/d3d12.h"
#include "sim_fixture.h"

static uint8_t *bytes(const sim_fixture *s, const xh_allocation *allocation)
{
    (void)s;
    const xh_allocation_info info = xh_get_info(allocation);
    if (info.kind == XH_KIND_MEMORY)
        return sim_d3d12_heap_bytes(xh_d3d12_heap(allocation)) + info.offset;
    return sim_d3d12_bytes(xh_d3d12_resource(allocation)) + info.buffer_offset;
}

static void close_device(sim_fixture *s)
{
    sim_d3d12_close(s->gpu, s->allocator);
}

sim_fixture *sim_fixture_open_d3d12(uint32_t model, xh_allocator_settings settings)
{
    sim_fixture *s = checked_calloc(1, sizeof *s);
    sim_d3d12 *gpu = sim_d3d12_open((sim_d3d12_model)model);
    *s = (sim_fixture){.gpu = gpu,
                       .driver = &gpu->driver,
                       .budgets = gpu->config.budgets,
                       .bytes = bytes,
                       .close_device = close_device};
    settings.host = counting_host_allocator(&s->host);
    s->allocator = sim_d3d12_allocator(gpu, &settings);
    const xh_d3d12_queue_desc desc = {.queue = sim_d3d12_queue(gpu, D3D12_COMMAND_LIST_TYPE_DIRECT)};
    assert_ok(xh_d3d12_create_queue(s->allocator, &desc, &s->queue));
    return s;
}
