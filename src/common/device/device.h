/* The allocator as a backend sees it: the settings, the device, and tables of its memory types. */
#ifndef XH_COMMON_DEVICE_H
#define XH_COMMON_DEVICE_H

#include "common/device/buffer_usage.h"
#include "common/util/arithmetic.h"

/* Memory types, best first. */
typedef struct xh_ranking {
    uint32_t types; /* the same as a mask */
    uint32_t count;
    uint8_t order[XH_MAX_MEMORY_TYPES];
} xh_ranking;

/* What a slice of one usage needs. */
typedef struct xh_slice_rule {
    uint32_t alignment;
    uint32_t memory_types;
} xh_slice_rule;

#define XH_ACCESS_COUNT 4
#define XH_LOCATION_COUNT 3 /* that the tables have: all but XH_LOCATION_ANY */
#define XH_REMEMBERED_CHOICES 256

typedef struct xh_budgets xh_budgets;
typedef struct xh_registry xh_registry;

/* A backend's own allocator starts with this. Only the atomics change after xh_start_allocator. */
struct xh_allocator {
    const xh_backend *backend;
    xh_registry *pools;               /* pool/registry.h */
    xh_budgets *budgets;              /* budget.h */
    struct xh_pending_table *pending; /* allocation/pending.h */
    bool is_debugging;                /* a switch of settings.debug is on */
    bool is_watched;     /* that, or settings.on_allocation is set: no allocation or free takes the fast path */
    bool names_natively; /* names reach the driver's objects */
    bool has_hooks;      /* any of the three, so that creation makes one test */
    uint8_t group_by_contents[XH_CONTENTS_COUNT]; /* which contents share a default pool */
    uint8_t best_types[XH_ACCESS_COUNT][4][4];    /* xh_best_type_among all types; padded to index by shifts */
    xh_allocator_settings settings;               /* with `host` resolved */
    xh_device_traits device;
    uint32_t types_having[16]; /* by each set of the four ordinary properties */
    xh_ranking rankings[XH_ACCESS_COUNT][XH_LOCATION_COUNT][XH_GPU_USE_COUNT];
    xh_atomic_u64 remembered_choices[XH_REMEMBERED_CHOICES]; /* see xh_best_type_by_properties */
    xh_slice_rule slice_rules[XH_PLAIN_BUFFER_USAGE + 1];
    xh_atomic_pointer sharing; /* the sharing code's state, created on first use */
};

/* slice_rules has the answers for the plain usages. */
xh_slice_rule xh_slice_rule_for(const xh_allocator *allocator, xh_buffer_usage usage);

/* XH_ERROR_INVALID_ARGUMENT for an allocator that is null or of the other API. */
xh_result xh_check_api(const xh_allocator *allocator, xh_api api);

XH_PRINTF(3) void xh_log(const xh_allocator *allocator, xh_log_level level, const char *format, ...);

#endif
