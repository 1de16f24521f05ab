/* An allocator on a simulated Vulkan device, with the allocations that a test has made on it. */
#ifndef SIMULATED_VULKAN_FIXTURE_H
#define SIMULATED_VULKAN_FIXTURE_H

#include "sim/vulkan.h"
#include "support/test.h"

#define DESC(...) (&(xh_allocation_desc){__VA_ARGS__})
#define BUFFER(...) (&(xh_buffer_desc){__VA_ARGS__})
#define REQUIREMENTS(...) (&(xh_requirements){__VA_ARGS__})
#define RGBA(...) (&(xh_texture_desc){.format = XH_FORMAT_RGBA8_UNORM, __VA_ARGS__})

typedef struct sim_fixture {
    sim_vk *gpu;
    sim_driver *driver;
    xh_allocator *allocator;
    xh_allocation **kept;
    size_t kept_count, kept_capacity;
} sim_fixture;

/* The settings may be null. */
sim_fixture sim_fixture_start(const sim_vk_config *config, const xh_allocator_settings *settings);
sim_fixture sim_fixture_open(sim_vk_model model);
/* Frees what is kept, and fails the test on a leak or a broken rule. */
void sim_fixture_stop(sim_fixture *f);

/* These must succeed, and the fixture keeps the result. */
xh_allocation *keep_buffer(sim_fixture *f, uint64_t size, xh_buffer_usage usage, const xh_allocation_desc *desc);
xh_allocation *keep_texture(sim_fixture *f, const xh_texture_desc *texture, const xh_allocation_desc *desc);
xh_allocation *keep_memory(sim_fixture *f, const xh_requirements *requirements, const xh_allocation_desc *desc);
xh_allocation *keep(sim_fixture *f, xh_allocation *allocation);
void free_kept(sim_fixture *f);

/* What the driver knows of an allocation's memory object. */
sim_vk_memory_facts memory_of(const sim_fixture *f, const xh_allocation *allocation);

/* The memory type, on which the library and the driver must agree. */
uint32_t type_of(const sim_fixture *f, const xh_allocation *allocation);

#endif
