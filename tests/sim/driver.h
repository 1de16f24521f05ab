/* What the simulated Vulkan and D3D12 drivers share: counting, refusing, parking and the record of broken rules. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include "common/os/platform.h"

#include <crossheap/allocator.h>

/* How a call ends. Each driver turns these into its own codes. */
typedef enum sim_outcome {
    SIM_SUCCESS = 0,
    SIM_OUT_OF_DEVICE_MEMORY,
    SIM_OUT_OF_HOST_MEMORY,
    SIM_DEVICE_LOST, /* also sets sim_driver.lost */
    SIM_UNKNOWN_ERROR,
} sim_outcome;

#define SIM_FOR_GOOD UINT64_C(0xFFFFFFFFFFFF)
#define SIM_CALL_SLOTS 512

typedef struct sim_call_count {
    const char *name;
    uint64_t count;
} sim_call_count;

/* Tests may read and write the first two groups of fields while no other thread is in the driver. */
typedef struct sim_driver {
    uint32_t refused_types;             /* bit i: memory type i is out of memory */
    uint32_t refused_heaps;             /* likewise */
    uint64_t refuse_above;              /* memory objects larger than this. 0: none */
    uint64_t heap_limits[XH_MAX_HEAPS]; /* bytes that a heap gives before it is out of memory. 0: no limit */
    bool lost;                          /* every call that can fail now does */
    struct sim_driver *twin; /* another API on the same GPU, for one thread: refusals span both, and both are lost */

    uint64_t calls;           /* of any entry point */
    uint64_t fallible_calls;  /* of those that can fail */
    uint64_t refusals;        /* calls failed by sim_refuse_calls */
    uint64_t submissions;     /* that a queue took */
    uint32_t asked_types;     /* bit i: memory of type i was asked for, given or not */
    uint64_t largest_request; /* given or not */
    uint64_t memories_created, memories_freed;
    uint64_t live_memories, live_bytes;
    uint64_t heap_bytes[XH_MAX_HEAPS], peak_heap_bytes[XH_MAX_HEAPS];
    int64_t live_objects;    /* all else that must be destroyed: resources, fences, command pools */
    int64_t fetched_handles; /* live memory objects whose one NT handle has been fetched */
    uint64_t violations;
    char first_violation[512];

    xh_mutex lock;
    xh_condition changed;
    sim_call_count counts[SIM_CALL_SLOTS];
    const char *refused_call;
    uint64_t calls_to_skip, calls_to_refuse;
    sim_outcome refusal;
    const char *parking_call;
    bool parked;
} sim_driver;

/* For tests. Calls are named as the API names them, such as "vkAllocateMemory". Any thread, unless it asserts. */

uint64_t sim_calls(sim_driver *driver, const char *call);

/* Lets `skipped` more such calls succeed, then fails `count`. A null name means any call that can fail. It replaces the
 * plan before it, so a count of 0 ends the refusals. */
void sim_refuse_calls(sim_driver *driver, const char *call, uint64_t skipped, uint64_t count, sim_outcome outcome);

void sim_lose_device(sim_driver *driver);

/* The next thread to make this call stays in it until sim_unpark. Other threads use the driver meanwhile. */
void sim_park(sim_driver *driver, const char *call);
/* False if none came within half a minute. */
bool sim_wait_until_parked(sim_driver *driver);
/* Returns whether the thread was still there: it leaves by itself after half a minute, so that no test hangs. */
bool sim_unpark(sim_driver *driver);

/* Resources that this thread places from now on may overlap any other. */
void sim_allow_aliasing(bool allowed);

/* Fails the test if a rule was broken. Destroying a device does this too. */
void sim_assert_no_violation(sim_driver *driver);

/* For a test that breaks a rule on purpose: asserts that the first one's text contains `part`, and forgets them all. */
void sim_expect_violation(sim_driver *driver, const char *part);

/* For drivers. An entry point starts with sim_enter or sim_try, which take the lock, and always ends with sim_leave.
 * `call` must be a string literal. ThreadSanitizer does not see the lock, so it hides no race in the library. */

void sim_init(sim_driver *driver);
/* Counts live memory and objects as broken rules, and ends the lock. Follow with sim_assert_no_violation on a copy. */
void sim_finish(sim_driver *driver);

void sim_lock(sim_driver *driver);
void sim_enter(sim_driver *driver, const char *call);
sim_outcome sim_try(sim_driver *driver, const char *call);
void sim_leave(sim_driver *driver);

/* The rest need the lock. */

/* Prints and records a broken rule unless `holds`, which it returns. */
#define sim_require(driver, holds, ...) ((holds) ? true : (sim_violation((driver), __VA_ARGS__), false))
void sim_violation(sim_driver *driver, const char *format, ...) XH_PRINTF(2);

/* Accounts for a new memory object, or returns false if it is refused. */
bool sim_claim_memory(sim_driver *driver, uint32_t type, uint32_t heap, uint64_t size);
void sim_release_memory(sim_driver *driver, uint32_t heap, uint64_t size);

/* Sleeps until sim_wake or the deadline, on the clock of xh_now_ns. False once that has passed. */
bool sim_sleep(sim_driver *driver, uint64_t deadline);
void sim_wake(sim_driver *driver);

/* The live resources in one memory object, in order. Start from all zero. */
typedef struct sim_tenant {
    uint64_t offset, size;
    uint32_t kind;
} sim_tenant;

typedef struct sim_tenants {
    sim_tenant *items;
    size_t count, capacity;
} sim_tenants;

/* It is a broken rule to overlap a tenant, or to share a page of `granularity` bytes with one of another kind. Returns
 * whether it was recorded, and so must be removed: aliases and overlaps are not. */
bool sim_add_tenant(sim_driver *driver, sim_tenants *tenants, sim_tenant tenant, uint64_t granularity);
void sim_remove_tenant(sim_tenants *tenants, uint64_t offset);
void sim_free_tenants(sim_tenants *tenants);

/* Zeroed pages that cost nothing until they are touched. These need no lock. Never null. */
uint8_t *sim_create_pages(uint64_t size);
void sim_destroy_pages(uint8_t *pages, uint64_t size);

/* calloc that ends the program if it fails, since a driver's caller may not be the test's own thread. */
void *sim_calloc(size_t count, size_t size);
/* Makes room for one more item in a growing array, and returns the array. */
void *sim_grow(void *items, size_t count, size_t *capacity, size_t item_size);

#endif
