#include "common/pool/extra.h"

#include "common/pool/internal.h"
#include "common/util/host.h"

/* Capacities are multiples of this, so that most later names fit too. */
#define NAME_UNIT 48

static size_t capacity_for(size_t name_size)
{
    return (name_size + NAME_UNIT - 1) / NAME_UNIT * NAME_UNIT;
}

static char *inline_name(xh_extra *extra)
{
    return (char *)(extra + 1);
}

/* With an empty name. Null if host memory ran out. */
static xh_extra *new_extra(const xh_allocator *allocator, size_t name_size)
{
    xh_extra *extra = xh_host_allocate(&allocator->settings.host, sizeof *extra + capacity_for(name_size));
    if (extra != NULL)
        *extra =
            (xh_extra){.allocator = allocator, .name = inline_name(extra), .name_capacity = capacity_for(name_size)};
    return extra;
}

static xh_extra *stored_extra(const xh_allocation *allocation)
{
    return xh_untagged_extra(xh_load_pointer(&allocation->extra));
}

static void delete_extra(const xh_host_allocator *host, xh_extra *extra)
{
    if (extra != NULL && extra->name != inline_name(extra))
        xh_host_free(host, extra->name);
    xh_host_free(host, extra);
}

void xh_delete_extra(xh_range *record, const xh_host_allocator *host)
{
    delete_extra(host, stored_extra((xh_allocation *)record));
}

bool xh_name_record_slowly(xh_allocation *allocation, const char *name, size_t name_size)
{
    const xh_allocator *allocator = xh_allocator_of(allocation);
    xh_extra *extra = new_extra(allocator, name_size);
    if (extra == NULL)
        return false;
    memcpy(extra->name, name, name_size);
    xh_extra *too_small = stored_extra(allocation);
    xh_store_pointer(&allocation->extra, (char *)extra + XH_EXTRA_NAMED);
    delete_extra(&allocator->settings.host, too_small);
    return true;
}

/* Locks the pool, and gives the extra data of a live allocation. Null, with the lock released, if host memory ran out.
 */
static xh_extra *ensure_extra_and_lock(xh_allocation *allocation, size_t name_size)
{
    const xh_allocator *allocator = xh_allocator_of(allocation);
    if (stored_extra(allocation) == NULL) {
        xh_extra *created = new_extra(allocator, name_size);
        if (created == NULL)
            return NULL;
        /* Two threads may create the first aliases of one allocation. */
        if (xh_compare_exchange_pointer(&allocation->extra, NULL, created) != NULL)
            delete_extra(&allocator->settings.host, created);
    }
    xh_acquire_lock(&xh_pool_of(allocation)->lock);
    xh_extra *extra = stored_extra(allocation);
    (void)xh_compare_exchange_pointer(&allocation->extra, (char *)extra + XH_EXTRA_UNUSED, extra);
    return extra;
}

xh_extra *xh_ensure_extra(xh_allocation *allocation)
{
    xh_extra *extra = ensure_extra_and_lock(allocation, 1);
    if (extra != NULL)
        xh_release_lock(&xh_pool_of(allocation)->lock);
    return extra;
}

static XH_NEVER_INLINE bool rename_under_lock(xh_allocation *allocation, const char *name, bool is_named)
{
    const size_t name_size = strlen(name) + 1;
    const xh_host_allocator *host = &xh_allocator_of(allocation)->settings.host;
    xh_pool *pool = xh_pool_of(allocation);
    xh_extra *extra = ensure_extra_and_lock(allocation, name_size);
    if (extra == NULL)
        return false;
    char *replaced = NULL;
    if (name_size > extra->name_capacity) {
        xh_release_lock(&pool->lock);
        char *larger = xh_host_allocate(host, capacity_for(name_size));
        if (larger == NULL)
            return false;
        xh_acquire_lock(&pool->lock);
        replaced = extra->name;
        extra->name = larger;
        extra->name_capacity = capacity_for(name_size);
    }
    memmove(extra->name, name, name_size); /* the new name may be part of the old one */
    xh_store_pointer(&allocation->extra, (char *)extra + (is_named ? XH_EXTRA_NAMED : 0));
    xh_release_lock(&pool->lock);
    if (replaced != NULL && replaced != inline_name(extra))
        xh_host_free(host, replaced);
    return true;
}

bool xh_rename_allocation(xh_allocation *allocation, const char *name)
{
    if (name == NULL)
        return !xh_is_named(allocation) || rename_under_lock(allocation, "", false);
    return (!xh_is_named(allocation) && xh_name_in_place(allocation, name, strlen(name) + 1)) ||
           rename_under_lock(allocation, name, true);
}

void xh_store_user_data(xh_allocation *allocation, void *user_data)
{
    xh_pool *pool = xh_pool_of(allocation);
    xh_acquire_lock(&pool->lock);
    allocation->user_data = user_data;
    xh_release_lock(&pool->lock);
}
