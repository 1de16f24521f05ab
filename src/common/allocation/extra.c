#include "common/allocation/extra.h"

#include <string.h>

#include "common/util/host.h"

/* The first name stands behind the extra data, which saves a host allocation. */
static char *inline_name(xh_extra *extra)
{
    return (char *)(extra + 1);
}

xh_extra *xh_new_extra(xh_pool *pool, const char *name)
{
    const size_t name_size = name != NULL ? strlen(name) + 1 : 1;
    xh_extra *extra = xh_host_allocate(&pool->allocator->settings.host, sizeof *extra + name_size);
    if (extra == NULL)
        return NULL;
    extra->pool = pool;
    if (name != NULL)
        extra->name = memcpy(inline_name(extra), name, name_size);
    return extra;
}

static void free_name(const xh_allocator *allocator, xh_extra *extra, char *name)
{
    if (name != inline_name(extra))
        xh_host_free(&allocator->settings.host, name);
}

void xh_delete_extra(const xh_allocator *allocator, xh_extra *extra)
{
    if (extra != NULL) {
        free_name(allocator, extra, extra->name);
        xh_host_free(&allocator->settings.host, extra);
    }
}

xh_extra *xh_ensure_extra(xh_allocation *allocation)
{
    xh_extra *existing = xh_extra_of(allocation);
    if (existing != NULL)
        return existing;
    xh_pool *pool = xh_block_of(allocation)->pool;
    xh_extra *extra = xh_new_extra(pool, NULL);
    if (extra == NULL)
        return NULL;
    existing = xh_compare_exchange_pointer(&allocation->extra, NULL, extra);
    if (existing == NULL)
        return extra;
    xh_delete_extra(pool->allocator, extra);
    return existing;
}

xh_result xh_set_name(xh_allocation *allocation, const char *name)
{
    const xh_result result = xh_check_handle(allocation, "name");
    if (result != XH_OK || (name == NULL && xh_extra_of(allocation) == NULL))
        return result;
    xh_extra *extra = xh_ensure_extra(allocation);
    if (extra == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_pool *pool = extra->pool;
    char *copy = name != NULL ? xh_host_copy_text(&pool->allocator->settings.host, name) : NULL;
    if (name != NULL && copy == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_acquire_lock(&pool->lock);
    char *old_name = extra->name;
    extra->name = copy;
    xh_release_lock(&pool->lock);
    free_name(pool->allocator, extra, old_name);
    return XH_OK;
}
