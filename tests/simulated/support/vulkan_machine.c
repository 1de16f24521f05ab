#include "vulkan_machine.h"

machine machine_start(const sim_vk_config *config, const xh_allocator_settings *settings)
{
    sim_vk *gpu = sim_vk_create(config);
    return (machine){.gpu = gpu, .driver = &gpu->driver, .allocator = sim_vk_allocator(gpu, settings)};
}

machine machine_open(sim_vk_model model)
{
    const sim_vk_config config = sim_vk_config_of(model);
    return machine_start(&config, NULL);
}

void machine_stop(machine *m)
{
    const xh_counts counts = xh_get_counts(m->allocator, XH_ALL_HEAPS);
    assert_int_equal(counts.block_count, m->driver->live_memories);
    assert_int_equal(counts.block_bytes, m->driver->live_bytes);
    free_kept(m);
    free(m->kept);
    sim_vk_close(m->gpu, m->allocator);
}

xh_allocation *keep(machine *m, xh_allocation *allocation)
{
    m->kept = sim_grow(m->kept, m->kept_count, &m->kept_capacity, sizeof allocation);
    m->kept[m->kept_count++] = allocation;
    return allocation;
}

void free_kept(machine *m)
{
    while (m->kept_count > 0)
        xh_free(m->kept[--m->kept_count]);
}

xh_allocation *keep_buffer(machine *m, uint64_t size, xh_buffer_usage usage, const xh_allocation_desc *desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_create_buffer(m->allocator, BUFFER(size, usage), desc, &allocation));
    return keep(m, allocation);
}

xh_allocation *keep_texture(machine *m, const xh_texture_desc *texture, const xh_allocation_desc *desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_create_texture(m->allocator, texture, desc, &allocation));
    return keep(m, allocation);
}

xh_allocation *keep_memory(machine *m, const xh_requirements *requirements, const xh_allocation_desc *desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_allocate(m->allocator, requirements, desc, &allocation));
    return keep(m, allocation);
}

sim_vk_memory_facts memory_of(const machine *m, const xh_allocation *allocation)
{
    return sim_vk_inspect(m->gpu, xh_vk_memory(allocation));
}

uint32_t type_of(const machine *m, const xh_allocation *allocation)
{
    const uint32_t type = memory_of(m, allocation).type;
    assert_int_equal(xh_get_info(allocation).memory_type, type);
    return type;
}
