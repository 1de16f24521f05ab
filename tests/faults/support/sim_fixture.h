/* A simulated device of either API, behind the few calls that fault tests need. */
#ifndef FAULTS_SIM_FIXTURE_H
#define FAULTS_SIM_FIXTURE_H

#include "sim/driver.h"

#include <crossheap/crossheap.h>

typedef struct sim_fixture sim_fixture;

typedef struct sim_fixture_api {
    xh_api api;
    uint32_t device_count;
    /* Fills in the fixture. Its GPU works as late as it can, if the driver has such a mode. */
    void (*open)(sim_fixture *device, uint32_t index);
    /* Fails the test if a rule was broken or anything leaked. */
    void (*close)(sim_fixture *device);
    xh_result (*create_allocator)(sim_fixture *device, const xh_allocator_settings *settings, xh_allocator **allocator);
    xh_result (*create_queue)(sim_fixture *device, xh_allocator *allocator, bool for_copies, xh_queue **queue);
    /* Tells memory objects apart. */
    uint64_t (*memory_of)(const xh_allocation *allocation);
} sim_fixture_api;

struct sim_fixture {
    const sim_fixture_api *api;
    void *native;
    sim_driver *driver;
    const char *name;
    uint64_t granularity, atom;
    bool can_share, shares_buffers, shares_fences;
    bool has_dma_bufs, has_keyed_mutexes;
    uint32_t index;              /* of a Vulkan device, its model */
    sim_fixture *other;          /* the device of the other API on the same GPU, or null */
    sim_fixture *peer;           /* what it shares with, if not with itself */
    bool lacks_coherent_buffers; /* which Vulkan forbids, so it can have no frame ring */
};

extern const sim_fixture_api vulkan_fixtures, d3d12_fixtures;

/* Of both APIs together. */
uint32_t sim_fixture_count(void);
sim_fixture sim_fixture_open(uint32_t index);

/* Both APIs on one GPU: as on Windows, and elsewhere also as on vkd3d. None if either backend is off. */
uint32_t pair_count(void);
sim_fixture pair_open(uint32_t index);

/* Fails the test if a rule was broken or anything leaked. */
void sim_fixture_close(sim_fixture *device);

/* For the files that open fixtures: describe a sim_vk or a sim_d3d12. */
sim_fixture vulkan_sim_fixture(void *gpu);
sim_fixture d3d12_sim_fixture(void *gpu);

#endif
