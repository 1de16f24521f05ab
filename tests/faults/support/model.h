/* Random operations from every feature, checked against a plain list of what should exist. */
#ifndef FAULTS_MODEL_H
#define FAULTS_MODEL_H

#include "sim_fixture.h"

#include "support/counting_host.h"
#include "support/random.h"
#include "support/test.h"

enum {
    MODEL_SLOTS = 192,
    MODEL_POOLS = 4,
    STAMP_BYTES = 8,
};

/* One device, with settings drawn from the seed. */
typedef struct world {
    sim_fixture device;
    counting_host host;
    xh_allocator_settings settings;
    xh_allocator *allocator;
    const xh_device_info *info;
    xh_queue *queue, *copy_queue;
    xh_uploader *uploader;
    int64_t block_count, block_bytes; /* as the block callback has told */
    int64_t complaints;               /* errors in the log */
    struct model *evictor;            /* frees its allocations under pressure, or null */
    bool threaded;                    /* then totals are checked only between rounds, and no fault is injected */
    uint32_t crowd_size;              /* of each model; may be 0 */
    xh_access crowd_access;
} world;

typedef struct entry {
    xh_allocation *allocation;
    xh_allocation *alias;
    xh_allocation_info info;
    uint64_t alignment;
    uint64_t stamp; /* the first and last bytes of a buffer hold this, unless it is 0 */
    uint32_t pool;  /* an index, or MODEL_POOLS */
    bool can_alias, pinned;
    bool loose; /* another thread may move it now, so its owner may only free it */
} entry;

/* The part of an entry that every new allocation is compared with. */
typedef struct extent {
    uint64_t memory; /* 0: none, or memory that cannot have a neighbour */
    uint64_t start, end;
    xh_contents contents;
} extent;

/* Of a crowd. Its user_data is null. */
typedef struct member {
    xh_allocation *allocation;
    uint64_t size;
    uint64_t stamp; /* its first bytes hold this, unless it is 0 */
    uint32_t heap;
} member;

typedef struct model_pool {
    xh_pool *pool;
    xh_pool_desc desc;
    xh_kind kind; /* of what it is for */
} model_pool;

/* What one thread at a time owns in a world. */
typedef struct model {
    world *world;
    rng random;
    entry entries[MODEL_SLOTS];
    extent extents[MODEL_SLOTS];
    model_pool pools[MODEL_POOLS];
    member *crowd;
    uint32_t member_count;
    xh_counts expected[XH_MAX_HEAPS]; /* of allocations; the driver knows the blocks */
    bool fault_armed;
    uint64_t operations, allocations, failures, moves, transfers;
    char error[1024]; /* the first mismatch. Not an assertion, as those work on one thread alone */
} model;

world *world_create(uint32_t device, uint64_t seed, bool threaded, uint32_t crowd_size);
void world_destroy(world *w);

model *model_create(world *w, uint64_t seed);
/* Stops early at a mismatch. */
void model_run(model *m, uint64_t operations);
/* Fails the test after a mismatch, or if the allocator holds anything but what these models expect. */
void model_assert_totals(model *const *models, size_t count);
void model_destroy(model *m);

/* Reads `PROGRAM [OPERATIONS [SEED]]`. */
void read_arguments(int argc, char **argv, uint64_t *operations, uint64_t *seed);

/* For the files that hold the operations. */

#define EXPECT(m, holds) ((holds) ? true : model_mismatch((m), #holds, __FILE__, __LINE__))
#define CHECK(m, holds) (void)EXPECT(m, holds)
bool model_mismatch(model *m, const char *what, const char *file, int line);

static inline bool one_in(model *m, uint64_t count)
{
    return rng_below(&m->random, count) == 0;
}

/* Whether a call succeeded. A failure is a mismatch unless an injected fault or a lack of memory explains it. */
#define SUCCEEDS(m, call) model_succeeds((m), (call), #call, __FILE__, __LINE__)
bool model_succeeds(model *m, xh_result result, const char *call, const char *file, int line);

/* model_allocations.c */
void model_allocate(model *m, uint32_t slot);
/* Frees nothing, but takes the entry off the books. */
void model_forget(model *m, uint32_t slot);
void model_free(model *m, uint32_t slot);
/* Reads where the allocation lies now, and checks that against all others. */
void model_locate(model *m, uint32_t slot);
void model_touch(model *m, uint32_t slot);
void model_alias(model *m, uint32_t slot);
void model_change_pool(model *m, uint32_t slot);

/* model_defrag.c. Beside other threads all is pinned, but for what model_let_move names until model_pin_all. */
void model_defragment(model *m, uint32_t slot);
void model_let_move(model *m, uint32_t slot);
void model_pin_all(model *m);

/* model_crowd.c. The first two need a crowd. */
void model_surge(model *m, uint32_t slot);
void model_stir(model *m, uint32_t slot);
void model_disperse(model *m);
/* That nothing overlaps among all members and entries. No other thread may be at work. */
void model_check_crowds(model *const *models, size_t count);

/* model_gpu.c */
void model_transfer(model *m, uint32_t slot);
void model_run_frames(model *m, uint32_t slot);
void model_share(model *m, uint32_t slot);

#endif
