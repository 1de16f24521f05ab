/* A simulated D3D12 device with an allocator, and the allocations that a test has not freed itself. */
#ifndef SIMULATED_D3D12_FIXTURE_H
#define SIMULATED_D3D12_FIXTURE_H

#include "sim/d3d12.h"
#include "support/d3d12_descs.h"
#include "support/test.h"

typedef struct sim_fixture {
    sim_d3d12 *gpu;
    xh_allocator *allocator;
    xh_allocation *kept[256];
    size_t kept_count;
} sim_fixture;

static inline sim_fixture start_with(sim_d3d12_config config, const xh_allocator_settings *settings)
{
    sim_d3d12 *gpu = sim_d3d12_create(&config);
    return (sim_fixture){.gpu = gpu, .allocator = sim_d3d12_allocator(gpu, settings)};
}

static inline sim_fixture start(sim_d3d12_model model)
{
    return start_with(sim_d3d12_config_of(model), NULL);
}

static inline void free_kept(sim_fixture *f)
{
    while (f->kept_count > 0)
        xh_free(f->kept[--f->kept_count]);
}

static inline void finish(sim_fixture *f)
{
    free_kept(f);
    sim_d3d12_close(f->gpu, f->allocator);
}

static inline xh_allocation *keep(sim_fixture *f, xh_allocation *allocation)
{
    assert_true(f->kept_count < COUNT_OF(f->kept));
    return f->kept[f->kept_count++] = allocation;
}

static inline xh_allocation *add_buffer(sim_fixture *f, uint64_t size, xh_buffer_usage usage, xh_allocation_desc desc)
{
    xh_allocation *buffer = NULL;
    assert_ok(xh_create_buffer(f->allocator, &(xh_buffer_desc){size, usage}, &desc, &buffer));
    return keep(f, buffer);
}

/* The format defaults to RGBA8. */
static inline xh_allocation *add_texture(sim_fixture *f, xh_texture_desc texture, xh_allocation_desc desc)
{
    xh_allocation *allocation = NULL;
    texture.format = texture.format ? texture.format : XH_FORMAT_RGBA8_UNORM;
    assert_ok(xh_create_texture(f->allocator, &texture, &desc, &allocation));
    return keep(f, allocation);
}

static inline xh_allocation *add_native(sim_fixture *f, xh_d3d12_resource_desc resource, xh_allocation_desc desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_d3d12_create_resource(f->allocator, &resource, &desc, &allocation));
    return keep(f, allocation);
}

static inline sim_d3d12_resource_facts facts_of(const xh_allocation *allocation)
{
    return sim_d3d12_inspect(xh_d3d12_resource(allocation));
}

static inline const char *type_name(const sim_fixture *f, const xh_allocation *allocation)
{
    return xh_get_device_info(f->allocator)->memory_types[xh_get_info(allocation).memory_type].name;
}

#define DEFAULTS ((xh_allocation_desc){0})
#define WITH(...) ((xh_allocation_desc){__VA_ARGS__})
#define SQUARE(side, ...) ((xh_texture_desc){.width = (side), .height = (side), __VA_ARGS__})
#define SAMPLED .usage = XH_TEXTURE_SAMPLED
#define TARGET .usage = XH_TEXTURE_RENDER_TARGET

#endif
