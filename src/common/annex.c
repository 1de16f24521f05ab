#include "common/annex.h"

#include <string.h>

#include "common/host.h"

/* The first name stands behind the annex, which saves a host allocation. */
static char *inline_name(xh_annex *annex)
{
    return (char *)(annex + 1);
}

xh_annex *xh_new_annex(xh_pool *pool, const char *name)
{
    const size_t name_size = name != NULL ? strlen(name) + 1 : 1;
    xh_annex *annex = xh_host_allocate(&pool->allocator->settings.host, sizeof *annex + name_size);
    if (annex == NULL)
        return NULL;
    annex->pool = pool;
    if (name != NULL)
        annex->name = memcpy(inline_name(annex), name, name_size);
    return annex;
}

static void free_name(const xh_allocator *allocator, xh_annex *annex, char *name)
{
    if (name != inline_name(annex))
        xh_host_free(&allocator->settings.host, name);
}

void xh_delete_annex(const xh_allocator *allocator, xh_annex *annex)
{
    if (annex != NULL) {
        free_name(allocator, annex, annex->name);
        xh_host_free(&allocator->settings.host, annex);
    }
}

xh_annex *xh_ensure_annex(xh_allocation *allocation)
{
    xh_annex *existing = xh_annex_of(allocation);
    if (existing != NULL)
        return existing;
    xh_pool *pool = xh_block_of(allocation)->pool;
    xh_annex *annex = xh_new_annex(pool, NULL);
    if (annex == NULL)
        return NULL;
    existing = xh_compare_exchange_pointer(&allocation->annex, NULL, annex);
    if (existing == NULL)
        return annex;
    xh_delete_annex(pool->allocator, annex);
    return existing;
}

xh_result xh_set_name(xh_allocation *allocation, const char *name)
{
    const xh_result result = xh_check_handle(allocation, "name");
    if (result != XH_OK || (name == NULL && xh_annex_of(allocation) == NULL))
        return result;
    xh_annex *annex = xh_ensure_annex(allocation);
    if (annex == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_pool *pool = annex->pool;
    char *copy = name != NULL ? xh_host_copy_text(&pool->allocator->settings.host, name) : NULL;
    if (name != NULL && copy == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_acquire_lock(&pool->lock);
    char *old_name = annex->name;
    annex->name = copy;
    xh_release_lock(&pool->lock);
    free_name(pool->allocator, annex, old_name);
    return XH_OK;
}
