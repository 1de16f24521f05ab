#include "common/pool/aliases.h"

#include "common/pool/extra.h"
#include "common/pool/freed.h"
#include "common/pool/internal.h"

xh_allocation *xh_add_alias(xh_allocation *host, uint64_t offset, uint64_t size)
{
    xh_pool *pool = xh_pool_of(host);
    xh_extra *host_extra = xh_ensure_extra(host);
    if (host_extra == NULL)
        return NULL;
    xh_acquire_lock(&pool->lock);
    xh_range *range = xh_ranges_prepare(&pool->ranges) ? xh_ranges_new_record(&pool->ranges) : NULL;
    xh_release_lock(&pool->lock);
    if (range == NULL)
        return NULL;
    xh_allocation *alias = (xh_allocation *)range;
    *range = (xh_range){.offset = host->range.offset + offset, .size = size, .span = host->range.span};
    const bool has_extra = xh_ensure_extra(alias) != NULL;
    xh_acquire_lock(&pool->lock);
    if (has_extra) {
        xh_extra_of(alias)->host = host;
        range->after = (xh_range *)host_extra->first_alias;
        if (range->after != NULL)
            range->after->before = range;
        host_extra->first_alias = alias;
    } else {
        xh_ranges_free_record(&pool->ranges, range);
    }
    xh_release_lock(&pool->lock);
    return has_extra ? alias : NULL;
}

xh_allocation *xh_remove_alias(xh_allocation *alias)
{
    xh_pool *pool = xh_pool_of(alias);
    xh_extra *extra = xh_extra_of(alias);
    xh_allocation *host = extra->host;
    xh_extra *host_extra = xh_extra_of(host);
    xh_acquire_lock(&pool->lock);
    extra->host = NULL;
    if (alias->range.before != NULL)
        alias->range.before->after = alias->range.after;
    else
        host_extra->first_alias = xh_next_alias(alias);
    if (alias->range.after != NULL)
        alias->range.after->before = alias->range.before;
    const bool ends_host = host_extra->awaits_aliases && host_extra->first_alias == NULL;
    if (ends_host)
        host_extra->awaits_aliases = false;
    if (pool->config.allocator->settings.debug.track_frees) {
        xh_remember_freed_locked(pool, alias);
    } else {
        xh_release_extra(alias);
        xh_ranges_free_record(&pool->ranges, &alias->range);
    }
    xh_release_lock(&pool->lock);
    return ends_host ? host : NULL;
}

bool xh_host_must_wait(xh_allocation *host)
{
    xh_pool *pool = xh_pool_of(host);
    xh_extra *extra = xh_extra_of(host);
    xh_acquire_lock(&pool->lock);
    const bool has_aliases = extra->first_alias != NULL;
    extra->awaits_aliases = has_aliases;
    xh_release_lock(&pool->lock);
    return has_aliases;
}
