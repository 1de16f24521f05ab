/* Planning for defragmentation: from a picture of one pool's blocks to the steps that pack them. It touches no pool, so
 * it needs no lock. */
#ifndef XH_COMMON_DEFRAG_PLAN_H
#define XH_COMMON_DEFRAG_PLAN_H

#include "common/util/containers.h"

/* A taken range. */
typedef struct xh_resident {
    xh_allocation *allocation; /* null if it cannot move */
    uint64_t offset;
    uint64_t size;
    uint32_t site;
    uint8_t alignment_log2;
} xh_resident;

/* A block. Its residents stand together, by address. */
typedef struct xh_site {
    uint64_t block_id;
    uint64_t size;
    uint64_t taken_bytes;
    uint64_t fixed_end; /* of the last resident that cannot move */
    uint64_t used_end;  /* of the last resident */
    uint32_t first_resident;
    uint32_t resident_count;
    double density;     /* the share that is taken, and 1 more if it cannot be emptied */
    uint64_t kept_size; /* the plan leaves nothing past this */
} xh_site;

typedef struct xh_survey {
    xh_array sites; /* in the order of the pool's list */
    xh_array residents;
    xh_array ranking; /* pointers to the sites, the densest first; the first try makes it */
} xh_survey;

/* Its place may be free only once smaller residents have left it. */
typedef struct xh_step {
    uint32_t resident;
    uint32_t site;
    uint64_t offset;
} xh_step;

typedef struct xh_plan_rules {
    bool joins_free_space;   /* also where that empties no block */
    bool moves_within_block; /* else only out of blocks that are being emptied */
    bool is_staged;          /* empty the blocks a few at a time, for a run that may stop half-way */
} xh_plan_rules;

/* Which tries have failed. Start from {0}. */
typedef struct xh_plan_effort {
    uint64_t slack;       /* the room beyond the residents' bytes that the next try gets */
    uint64_t failed_room; /* all that the last try had */
    bool is_over;
    bool is_tight; /* another plan, made once this one is carried out, could gain little */
} xh_plan_effort;

/* One try, in time linear in the residents; repeat until effort->is_over. `steps` then holds the plan, if there is a
 * better layout: a few runs of xh_step, each in the order of sites and addresses. False if host memory ran out. */
bool xh_try_plan(const xh_host_allocator *host, xh_survey *survey, xh_plan_rules rules, xh_plan_effort *effort,
                 xh_array *steps);

/* Finds places below each site's kept_size for all that lies above (defrag_packing.c). *unplaced_size is 0 on success,
 * else the size that found none. False if host memory ran out. */
bool xh_pack_sites(const xh_host_allocator *host, const xh_survey *survey, xh_plan_rules rules, xh_array *steps,
                   uint64_t *unplaced_size);

#endif
