#include "vulkan_fixture.h"

sim_fixture sim_fixture_start(const sim_vk_config *config, const xh_allocator_settings *settings)
{
    sim_vk *gpu = sim_vk_create(config);
    return (sim_fixture){.gpu = gpu, .driver = &gpu->driver, .allocator = sim_vk_allocator(gpu, settings)};
}

sim_fixture sim_fixture_open(sim_vk_model model)
{
    const sim_vk_config config = sim_vk_config_of(model);
    return sim_fixture_start(&config, NULL);
}

void sim_fixture_stop(sim_fixture *f)
{
    const xh_counts counts = xh_get_counts(f->allocator, XH_ALL_HEAPS);
    assert_int_equal(counts.block_count, f->driver->live_memories);
    assert_int_equal(counts.block_bytes, f->driver->live_bytes);
    free_kept(f);
    free(f->kept);
    sim_vk_close(f->gpu, f->allocator);
}

xh_allocation *keep(sim_fixture *f, xh_allocation *allocation)
{
    f->kept = sim_grow(f->kept, f->kept_count, &f->kept_capacity, sizeof allocation);
    f->kept[f->kept_count++] = allocation;
    return allocation;
}

void free_kept(sim_fixture *f)
{
    while (f->kept_count > 0)
        xh_free(f->kept[--f->kept_count]);
}

xh_allocation *keep_buffer(sim_fixture *f, uint64_t size, xh_buffer_usage usage, const xh_allocation_desc *desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_create_buffer(f->allocator, BUFFER(size, usage), desc, &allocation));
    return keep(f, allocation);
}

xh_allocation *keep_texture(sim_fixture *f, const xh_texture_desc *texture, const xh_allocation_desc *desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_create_texture(f->allocator, texture, desc, &allocation));
    return keep(f, allocation);
}

xh_allocation *keep_memory(sim_fixture *f, const xh_requirements *requirements, const xh_allocation_desc *desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_allocate(f->allocator, requirements, desc, &allocation));
    return keep(f, allocation);
}

sim_vk_memory_facts memory_of(const sim_fixture *f, const xh_allocation *allocation)
{
    return sim_vk_inspect(f->gpu, xh_vk_memory(allocation));
}

uint32_t type_of(const sim_fixture *f, const xh_allocation *allocation)
{
    const uint32_t type = memory_of(f, allocation).type;
    assert_int_equal(xh_get_info(allocation).memory_type, type);
    return type;
}
