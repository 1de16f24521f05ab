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
    bool can_share;
};

extern const subject_api vulkan_subjects, d3d12_subjects;

/* Of both APIs together. */
uint32_t subject_count(void);
subject subject_open(uint32_t index);

/* Of the process: descriptors, or Windows handles. */
int64_t open_handle_count(void);

#endif
