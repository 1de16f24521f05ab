/* Planning for defragmentation: from a snapshot of one pool's blocks to the steps that pack them. It touches no pool,
 * so it needs no lock. */
#ifndef XH_COMMON_DEFRAG_PLAN_H
#define XH_COMMON_DEFRAG_PLAN_H

#include "common/util/containers.h"

/* An allocated range, as the snapshot saw it. */
typedef struct xh_defrag_allocation {
    xh_allocation *handle; /* null if it cannot move */
    uint64_t offset;
    uint64_t size;
    uint32_t block;
    uint8_t alignment_log2;
} xh_defrag_allocation;

/* A block. Its allocations are adjacent in the snapshot, in order of address. */
typedef struct xh_defrag_block {
    uint64_t block_id;
    uint64_t size;
    uint64_t allocated_bytes;
    uint64_t fixed_end; /* of the last allocation that cannot move */
    uint64_t used_end;  /* of the last allocation */
    uint32_t first_allocation;
    uint32_t allocation_count;
    double density;     /* the share that is allocated, plus 1 if it cannot be emptied */
    uint64_t kept_size; /* the plan leaves nothing past this */
} xh_defrag_block;

typedef struct xh_defrag_snapshot {
    xh_array blocks; /* in the order of the pool's list */
    xh_array allocations;
    xh_array ranking; /* pointers to the blocks, the densest first; the first try makes it */
} xh_defrag_snapshot;

/* One planned move. Its place may be free only once smaller allocations have left it. */
typedef struct xh_step {
    uint32_t allocation;
    uint32_t block;
    uint64_t offset;
} xh_step;

typedef struct xh_plan_rules {
    bool joins_free_space;   /* also where that empties no block */
    bool moves_within_block; /* else only out of blocks that are being emptied */
    bool is_incremental;     /* empty the blocks a few at a time, for a run that may stop half-way */
} xh_plan_rules;

/* Which tries have failed. Start from {0}. */
typedef struct xh_plan_effort {
    uint64_t slack;       /* the room beyond the allocations' bytes that the next try gets */
    uint64_t failed_room; /* all that the last try had */
    bool is_over;
    bool is_tight; /* another plan, made once this one is carried out, could gain little */
} xh_plan_effort;

/* One try, in time linear in the allocations; repeat until effort->is_over. `steps` then holds the plan, if there is a
 * better layout: a few runs of xh_step, each in the order of blocks and addresses. False if host memory ran out. */
bool xh_try_plan(const xh_host_allocator *host, xh_defrag_snapshot *snapshot, xh_plan_rules rules,
                 xh_plan_effort *effort, xh_array *steps);

#endif
