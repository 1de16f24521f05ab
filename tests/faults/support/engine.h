/* A model of an engine that calls crossheap in any order and takes no care of crossheap's own work: it frees, resets,
 * writes, moves, releases and destroys while transfers are queued, recorded or in flight, on a GPU that runs late. It
 * minds only its own commands. A call may be refused, and must then change nothing; no byte may ever be wrong. */
#ifndef FAULTS_ENGINE_H
#define FAULTS_ENGINE_H

#include "sim_fixture.h"

#include "common/queue/queue.h"
#include "support/counting_host.h"
#include "support/random.h"
#include "support/test.h"
#include "support/thread.h"

enum {
    ENGINE_ASSETS = 48,
    ENGINE_STAGINGS = 4,
    ENGINE_READS = 64,
    TEXTURE_SIDE = 16, /* of R8_UNORM, so a row is 16 bytes */
};

/* What the engine's threads share. */
typedef struct engine {
    sim_fixture device;
    counting_host host;
    xh_atomic_u32 event_sum; /* 0 once each creation has been matched by a free of the same place */
    xh_allocator *allocator;
    xh_queue *queue, *copy_queue;
    xh_uploader *uploader;
    uint32_t memory_types; /* of buffers outside pools */
    bool threaded;
} engine;

typedef struct asset {
    xh_allocation *allocation;
    uint8_t *bytes; /* that it holds after all calls so far */
    size_t size;
    bool is_texture, is_mappable, is_shared, is_pooled;
    bool is_filled;
    bool is_told;         /* of its state, with xh_set_texture_state */
    bool stays;           /* it is pinned, or can have an address */
    uint64_t offset;      /* if it stays */
    xh_state state;       /* of a texture, after all calls so far */
    uint32_t unsubmitted; /* a bit for each uploader */
    xh_ticket own_work;   /* the engine's last commands on it */
} asset;

typedef struct open_staging {
    xh_staging staging;
    asset *target; /* null once that is freed */
    uint32_t uploader;
    size_t offset;
    uint8_t *bytes;
    size_t size;
} open_staging;

/* A reading that is on its way: into `actual`, into a capture, or by the engine's own copy into `buffer`. */
typedef struct pending_read {
    uint8_t *expected, *actual;
    xh_allocation *buffer;
    size_t size;
    xh_capture capture;
} pending_read;

typedef struct engine_totals {
    uint64_t operations, refusals, checked_reads, moves, cancelled_moves, early_frees, releases;
} engine_totals;

/* What one thread owns. */
typedef struct worker {
    engine *engine;
    rng random;
    bool defragments;
    asset assets[ENGINE_ASSETS];
    xh_uploader *uploaders[2]; /* the engine's, and one of its own */
    bool is_manual;            /* its own */
    xh_commands *recorded;     /* a list with its uploads, not yet submitted */
    open_staging stagings[ENGINE_STAGINGS];
    pending_read reads[ENGINE_READS];
    uint32_t read_count;
    xh_pool *pool;
    xh_frame_ring *ring;
    xh_fence *fence, *peer_fence;
    uint64_t fence_value;
    xh_defrag *run;
    xh_defrag_pass pass;
    bool copies_itself, is_in_pass, has_copied;
    engine_totals totals;
    char error[1024]; /* the first mismatch. Not an assertion, as those work on one thread alone */
} worker;

/* Devices where all memory is mappable, coherent or not, and where none of the VRAM is, of both APIs. */
uint32_t engine_device_count(void);
engine *engine_create(uint32_t device, uint64_t seed, bool threaded);
void engine_destroy(engine *e);

/* Lets a late GPU do some of its work. */
void engine_advance_gpu(engine *e, uint64_t submits);

/* The bytes of a buffer or texture as the GPU has them now. */
const uint8_t *engine_gpu_bytes(const engine *e, const xh_allocation *allocation);

worker *worker_create(engine *e, uint64_t seed, bool defragments);
/* Stops early at a mismatch. Ends by checking every live asset. */
void worker_run(worker *w, uint64_t count);
/* Fails the test after a mismatch. */
void worker_destroy(worker *w, engine_totals *sum);

/* For the files that hold the operations. */

#define HOLDS(w, condition) ((condition) ? true : worker_mismatch((w), #condition, __FILE__, __LINE__))
#define MUST(w, call) HOLDS(w, (call) == XH_OK)
bool worker_mismatch(worker *w, const char *what, const char *file, int line);

/* Whether a call succeeded. Any failure but `refusal` is a mismatch, and that too unless `may_refuse`. */
#define TRIES(w, call, may_refuse, refusal)                                                                            \
    worker_tries((w), (call), (may_refuse), (refusal), #call, __FILE__, __LINE__)
bool worker_tries(worker *w, xh_result result, bool may_refuse, xh_result refusal, const char *call, const char *file,
                  int line);

static inline bool chance(worker *w, uint64_t one_in)
{
    return rng_below(&w->random, one_in) == 0;
}

/* engine_transfers.c */
void op_upload(worker *w, asset *a);
void op_read_back(worker *w, asset *a);
void op_copy(worker *w, asset *a);
void op_capture(worker *w, asset *a);
void op_stage(worker *w, asset *a);
void op_touch(worker *w, asset *a);
void op_record(worker *w, asset *a);
void op_submit(worker *w, asset *a);
void op_finish(worker *w, asset *a);
void op_replace_uploader(worker *w, asset *a);
void check_every_asset(worker *w);
void close_uploader(worker *w, uint32_t index);
void open_own_uploader(worker *w);

/* engine_commands.c */
void op_draw(worker *w, asset *a);
void op_release(worker *w, asset *a);
void op_defragment(worker *w, asset *a);
void wait_for_own_work(worker *w, asset *a);

#endif
