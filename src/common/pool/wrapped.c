#include "common/pool/wrapped.h"

#include "common/pool/aliases.h"
#include "common/pool/pool.h"
#include "common/pool/registry.h"
#include "common/util/host.h"

typedef struct stand_in {
    xh_allocation host;
    xh_block block;
    xh_extra extra;
} stand_in;

static void delete_stand_in(xh_allocator *allocator, stand_in *deleted)
{
    xh_delete_pool(deleted->block.pool);
    xh_host_free(&allocator->settings.host, deleted);
}

static stand_in *new_stand_in(xh_allocator *allocator, uint32_t memory_type)
{
    xh_pool_config config;
    xh_init_pool_config(&config, allocator, memory_type, XH_CONTENTS_BUFFERS, XH_ALGORITHM_GENERAL);
    stand_in *created = xh_host_allocate(&allocator->settings.host, sizeof *created);
    xh_pool *pool = created != NULL ? xh_new_pool(&config, XH_PRIORITY_NORMAL) : NULL;
    if (pool == NULL) {
        xh_host_free(&allocator->settings.host, created);
        return NULL;
    }
    created->block.pool = pool;
    created->block.allocator = allocator;
    created->block.memory_type = memory_type;
    created->host.range.span = &created->block.span;
    xh_store_pointer(&created->host.extra, &created->extra);
    return created;
}

xh_allocation *xh_add_wrapped(xh_allocator *allocator, uint32_t memory_type)
{
    xh_atomic_pointer *slot = &allocator->pools->stand_ins[memory_type];
    if (xh_load_pointer(slot) == NULL) {
        stand_in *created = new_stand_in(allocator, memory_type);
        if (created == NULL)
            return NULL;
        if (xh_compare_exchange_pointer(slot, NULL, created) != NULL)
            delete_stand_in(allocator, created);
    }
    return xh_add_alias(&((stand_in *)xh_load_pointer(slot))->host, 0, 0);
}

uint64_t xh_delete_wrapped(xh_allocator *allocator, void (*free_one)(xh_allocation *allocation))
{
    uint64_t count = 0;
    for (uint32_t type = 0; type < XH_MAX_MEMORY_TYPES; type++) {
        stand_in *each = xh_load_pointer(&allocator->pools->stand_ins[type]);
        if (each == NULL)
            continue;
        for (; each->extra.first_alias != NULL; count++)
            free_one(each->extra.first_alias);
        delete_stand_in(allocator, each);
    }
    return count;
}
