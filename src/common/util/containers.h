/* A growing array and a hash table. Both start from {0}, and grow only when asked, so that adding cannot fail. */
#ifndef XH_COMMON_CONTAINERS_H
#define XH_COMMON_CONTAINERS_H

#include "common/os/platform.h"
#include "common/util/host.h"

typedef struct xh_array {
    void *items;
    uint32_t count;
    uint32_t capacity;
} xh_array;

bool xh_grow_array(const xh_host_allocator *host, xh_array *array, size_t item_size, uint32_t more);

/* Makes room for `more` items. False, with the message set, if host memory ran out. */
static inline bool xh_reserve_array(const xh_host_allocator *host, xh_array *array, size_t item_size, uint32_t more)
{
    return more <= array->capacity - array->count || xh_grow_array(host, array, item_size, more);
}

/* Reserve and use an array of `type`. */
#define XH_RESERVE(host, array, type, more) xh_reserve_array(host, array, sizeof(type), more)
#define XH_ITEM(array, type, index) (&((type *)(array)->items)[index])
#define XH_PUSH(array, type) XH_ITEM(array, type, (array)->count++)

/* Fibonacci hashing, to an index below `count`, which is a power of two above 1. */
static inline uint32_t xh_hash(uint64_t key, uint32_t count)
{
    return (uint32_t)((key * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - xh_lowest_bit(count)));
}

typedef struct xh_table_slot {
    uint64_t key; /* 0 in an empty slot */
    uint32_t value;
} xh_table_slot;

typedef struct xh_table {
    xh_table_slot *slots;
    uint32_t count;
    uint32_t capacity;
} xh_table;

/* Makes room for one more key. False, with the message set, if host memory ran out. */
bool xh_reserve_table(const xh_host_allocator *host, xh_table *table);

/* The value of a key, or null. */
uint32_t *xh_find_in_table(const xh_table *table, uint64_t key);

/* Adds a key that is not 0 and not there yet, after xh_reserve_table. */
uint32_t *xh_add_to_table(xh_table *table, uint64_t key, uint32_t value);

/* Takes time in proportion to the keys that it held. */
void xh_clear_table(const xh_host_allocator *host, xh_table *table);

#endif
