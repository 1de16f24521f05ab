/* The state of a run of defragmentation. Each pool goes through rounds: a snapshot of its blocks, a plan made from that
 * with no lock held, and the plan's steps, over as many passes as they take. Other threads change the pool all the
 * while, so a step is checked against the pool when its turn comes, and dropped if it no longer holds.
 *
 * Pools that hold spilled allocations come last. The others are compacted first, which makes room in device memory;
 * then the spilled allocations go back there; and then what stays behind is compacted. */
#ifndef XH_COMMON_DEFRAG_H
#define XH_COMMON_DEFRAG_H

#include "common/defrag/defrag_plan.h"
#include "common/pool/moves.h"
#include "crossheap/defrag.h"

/* The ranges that are visited in one hold of a pool's lock. */
#define XH_DEFRAG_BATCH 256

typedef enum xh_round_phase {
    XH_ROUND_SNAPSHOT = 0,
    XH_ROUND_PLANNING,
    XH_ROUND_STEPPING,
    XH_ROUND_NONE, /* the pool is finished */
} xh_round_phase;

typedef enum xh_run_phase {
    XH_RUN_COMPACTING = 0,
    XH_RUN_RETURNING_SPILLS,
    XH_RUN_COMPACTING_SPILL_POOLS,
    XH_RUN_FINISHED,
} xh_run_phase;

typedef struct xh_spill_list {
    xh_array allocations; /* pointers, which may be stale */
    uint32_t next;
    bool is_listed;
    bool is_done;
    uint64_t refused_sizes[XH_MAX_MEMORY_TYPES]; /* the last that found no room in each type, or 0 */
} xh_spill_list;

/* A run's work on one pool. */
typedef struct xh_defrag_pool xh_defrag_pool;
struct xh_defrag_pool {
    xh_defrag_pool *next;
    xh_pool *pool;
    /* Places where a walk can resume after the lock was released: the last live range that it passed, and the two
     * records of the last move, one of which is now at the new place. Any of them may be stale. */
    const xh_range *bookmarks[3];
    xh_round_phase phase;
    uint32_t round;
    bool has_claims; /* in this pass */
    xh_defrag_snapshot snapshot;
    uint64_t snapshot_block_id; /* with the offset, where the snapshot continues */
    uint64_t snapshot_offset;
    xh_plan_effort effort;
    xh_array steps;
    /* A sweep tries each step once, and keeps at the front those whose place is still occupied. */
    uint32_t next_step;
    uint32_t waiting_steps;
    uint32_t unmade_moves; /* of the plan */
    bool has_spills;
    xh_spill_list spills;
};

/* A move as the library keeps it. Both records have XH_STATUS_MOVING, so neither can be freed. */
typedef struct xh_defrag_claim {
    xh_defrag_pool *work;      /* of the allocation's pool */
    xh_pool *destination_pool; /* the same pool, unless the allocation had spilled */
    xh_allocation *allocation;
    xh_allocation *destination; /* after the swap, it has the old range and resource */
    xh_state known_state;       /* of a texture, when it was claimed */
    bool is_wanted;
    bool is_copied_by_cpu;
} xh_defrag_claim;

struct xh_defrag {
    xh_allocator *allocator;
    const xh_host_allocator *host;
    xh_defrag_desc desc;      /* with the caps resolved */
    uint32_t blocking_status; /* an allocation with any of these bits stays where it is */
    xh_table refused;         /* of allocations */
    xh_defrag_pool *first_pool;
    xh_run_phase phase;
    bool is_in_pass;
    bool is_pass_full;
    uint64_t pass_bytes;
    xh_array moves;
    xh_array claims; /* one for each move, those of a pool together, until they are released */
    xh_ticket ticket;
    xh_allocation *scratch; /* the buffer that copies of the last pass go through, or null */
    xh_defrag_totals totals;
};

#endif
