/* An allocator on a simulated Vulkan device, with the allocations that a test has made on it. */
#ifndef SIMULATED_VULKAN_MACHINE_H
#define SIMULATED_VULKAN_MACHINE_H

#include "sim/vulkan.h"
#include "support/test.h"

#define DESC(...) (&(xh_allocation_desc){__VA_ARGS__})
#define BUFFER(...) (&(xh_buffer_desc){__VA_ARGS__})
#define NEEDS(...) (&(xh_requirements){__VA_ARGS__})
#define RGBA(...) (&(xh_texture_desc){.format = XH_FORMAT_RGBA8_UNORM, __VA_ARGS__})

typedef struct machine {
    sim_vk *gpu;
    sim_driver *driver;
    xh_allocator *allocator;
    xh_allocation **kept;
    size_t kept_count, kept_capacity;
} machine;

/* The settings may be null. */
machine machine_start(const sim_vk_config *config, const xh_allocator_settings *settings);
machine machine_open(sim_vk_model model);
/* Frees what is kept, and fails the test on a leak or a broken rule. */
void machine_stop(machine *m);

/* These must succeed, and the machine keeps the result. */
xh_allocation *keep_buffer(machine *m, uint64_t size, xh_buffer_usage usage, const xh_allocation_desc *desc);
xh_allocation *keep_texture(machine *m, const xh_texture_desc *texture, const xh_allocation_desc *desc);
xh_allocation *keep_memory(machine *m, const xh_requirements *requirements, const xh_allocation_desc *desc);
xh_allocation *keep(machine *m, xh_allocation *allocation);
void free_kept(machine *m);

/* What the driver knows of an allocation's memory object. */
sim_vk_memory_facts memory_of(const machine *m, const xh_allocation *allocation);

/* The memory type, on which the library and the driver must agree. */
uint32_t type_of(const machine *m, const xh_allocation *allocation);

#endif
