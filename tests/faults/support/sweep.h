/* Plays a script of public calls again and again, and each time fails another of the driver calls, system calls or host
 * allocations that they make. A step that fails must give the right error, change nothing, and succeed when it is
 * repeated. After a lost device the script ends instead. In the end all is destroyed, and nothing may be left.
 *
 * A failed step may keep only what the GPU needs: staging memory that holds a queued piece of a transfer, and the lists
 * and resources of work that the step did submit. What is made once and for all stays too: vkd3d's queues for sharing,
 * and the NT handle of Vulkan memory. */
#ifndef FAULTS_SWEEP_H
#define FAULTS_SWEEP_H

#include "sim_fixture.h"

#include "support/counting_host.h"
#include "support/test.h"

typedef struct fault_plan fault_plan;

/* What a script may create. The sweep destroys whatever is not null. */
typedef struct scene {
    sim_fixture device;
    xh_allocator_settings settings; /* of `allocator`, which the sweep has created */
    xh_allocator *allocator, *peer;
    xh_allocation *held[40];
    xh_pool *pool;
    xh_queue *queue, *second_queue;
    xh_uploader *uploader;
    xh_staging staging;
    xh_frame_ring *ring;
    xh_fence *fence, *peer_fence;
    xh_defrag *defrag;
    xh_share_record record;
    xh_channel channels[2];
    xh_virtual *space;
    char *json;
    uint8_t *bytes; /* for free() */
    fault_plan *plan;
} scene;

typedef void scenario(scene *s);

/* Each kind of fault meets a third of the simulated devices, or all of them if XH_THOROUGH is set in the environment.
 */
void sweep(scenario *play, const xh_allocator_settings *settings);

/* For a script that shares, between `allocator` and `peer`. Each kind of fault also meets each pair of APIs. */
void sweep_sharing(scenario *play);

/* For a long script: only the first `count` pairs, unless XH_THOROUGH is set or the build has no pairs. */
void sweep_pairs(scenario *play, uint32_t count);

#define STEP(s, call)                                                                                                  \
    do {                                                                                                               \
        if ((s)->device.driver->lost)                                                                                  \
            return;                                                                                                    \
        begin_step(s);                                                                                                 \
        while (must_repeat((s), (call), #call))                                                                        \
            begin_step(s);                                                                                             \
        if ((s)->device.driver->lost)                                                                                  \
            return;                                                                                                    \
    } while (0)

/* Around a script's own calls to the driver, which are not under test. */
void suspend_fault(scene *s);
void resume_fault(scene *s);

/* Before a script destroys things itself: the sweep does the same before it does. */
void end_lasting_fault(scene *s);

/* Whether the fault of this run has come yet. */
bool has_struck(const scene *s);

void begin_step(scene *s);
bool must_repeat(scene *s, xh_result result, const char *call);

#endif
