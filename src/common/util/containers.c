#include "common/util/containers.h"

#include <string.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define MIN_CAPACITY 64
#define MAX_CAPACITY (UINT32_C(1) << 31)

static void *allocate_items(const xh_host_allocator *host, uint64_t count, size_t item_size)
{
    if (count <= MAX_CAPACITY)
        return xh_host_allocate_array(host, (size_t)count, item_size);
    xh_set_error("a list of %" PRIu64 " items is too long", count);
    return NULL;
}

bool xh_grow_array(const xh_host_allocator *host, xh_array *array, size_t item_size, uint32_t more)
{
    const uint64_t capacity = xh_max(xh_max(2 * (uint64_t)array->count, MIN_CAPACITY), (uint64_t)array->count + more);
    void *items = allocate_items(host, capacity, item_size);
    if (items == NULL)
        return false;
    if (array->count != 0)
        memcpy(items, array->items, array->count * item_size);
    xh_host_free(host, array->items);
    array->items = items;
    array->capacity = (uint32_t)capacity;
    return true;
}

/* The key's slot, or the empty one where it belongs. The table is never more than half full. */
static xh_table_slot *probe(const xh_table *table, uint64_t key)
{
    const uint32_t mask = table->capacity - 1;
    uint32_t index = xh_hash(key, table->capacity);
    while (table->slots[index].key != key && table->slots[index].key != 0)
        index = (index + 1) & mask;
    return &table->slots[index];
}

bool xh_reserve_table(const xh_host_allocator *host, xh_table *table)
{
    if (table->count < table->capacity / 2)
        return true;
    const uint64_t capacity = xh_max(2 * (uint64_t)table->capacity, MIN_CAPACITY);
    const xh_table grown = {allocate_items(host, capacity, sizeof(xh_table_slot)), table->count, (uint32_t)capacity};
    if (grown.slots == NULL)
        return false;
    for (uint32_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].key != 0)
            *probe(&grown, table->slots[i].key) = table->slots[i];
    }
    xh_host_free(host, table->slots);
    *table = grown;
    return true;
}

uint32_t *xh_find_in_table(const xh_table *table, uint64_t key)
{
    if (table->count == 0)
        return NULL;
    xh_table_slot *slot = probe(table, key);
    return slot->key != 0 ? &slot->value : NULL;
}

uint32_t *xh_add_to_table(xh_table *table, uint64_t key, uint32_t value)
{
    xh_table_slot *slot = probe(table, key);
    *slot = (xh_table_slot){key, value};
    table->count++;
    return &slot->value;
}

void xh_clear_table(const xh_host_allocator *host, xh_table *table)
{
    if (table->count == 0)
        return;
    if (table->capacity > MIN_CAPACITY && table->count < table->capacity / 16) {
        xh_host_free(host, table->slots);
        *table = (xh_table){0};
        return;
    }
    memset(table->slots, 0, table->capacity * sizeof(xh_table_slot));
    table->count = 0;
}
