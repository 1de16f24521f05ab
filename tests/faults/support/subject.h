/* A simulated device of either API, behind the few calls that fault tests need. */
#ifndef FAULTS_SUBJECT_H
#define FAULTS_SUBJECT_H

#include "sim/driver.h"

#include <crossheap/crossheap.h>

typedef struct subject subject;

typedef struct subject_api {
    xh_api api;
    uint32_t device_count;
    /* Fills in the subject. Its GPU works as late as it can, if the driver has such a mode. */
    void (*open)(subject *device, uint32_t index);
    /* Fails the test if a rule was broken or anything leaked. */
    void (*close)(subject *device);
    xh_result (*create_allocator)(subject *device, const xh_allocator_settings *settings, xh_allocator **allocator);
    xh_result (*create_queue)(subject *device, xh_allocator *allocator, bool for_copies, xh_queue **queue);
    /* Tells memory objects apart. */
    uint64_t (*memory_of)(const xh_allocation *allocation);
} subject_api;

struct subject {
    const subject_api *api;
    void *native;
    sim_driver *driver;
    const char *name;
    uint64_t granularity, atom;
    bool can_share, shares_buffers, shares_fences;
    bool has_dma_bufs, has_keyed_mutexes;
    uint32_t index;              /* of a Vulkan device, its model */
    subject *other;              /* the device of the other API on the same GPU, or null */
    subject *peer;               /* what it shares with, if not with itself */
    bool lacks_coherent_buffers; /* which Vulkan forbids, so it can have no frame ring */
};

extern const subject_api vulkan_subjects, d3d12_subjects;

/* Of both APIs together. */
uint32_t subject_count(void);
subject subject_open(uint32_t index);

/* Both APIs on one GPU: as on Windows, and elsewhere also as on vkd3d. None if either backend is off. */
uint32_t pair_count(void);
subject pair_open(uint32_t index);

/* Fails the test if a rule was broken or anything leaked. */
void subject_close(subject *device);

/* For the files that open subjects: describe a sim_vk or a sim_d3d12. */
subject vulkan_subject(void *gpu);
subject d3d12_subject(void *gpu);

#endif
