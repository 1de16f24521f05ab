/* An allocation's name, user data and other extra data. Dumps read these under the pool's lock. */
#ifndef XH_COMMON_EXTRA_H
#define XH_COMMON_EXTRA_H

#include <string.h>

#include "common/pool/record.h"

/* The slow half of xh_name_record. */
bool xh_name_record_slowly(xh_allocation *allocation, const char *name, size_t name_size);

/* Names an allocation that has no name, if its record has room for that. */
static XH_ALWAYS_INLINE bool xh_name_in_place(xh_allocation *allocation, const char *name, size_t name_size)
{
    xh_extra *extra = xh_untagged_extra(xh_load_pointer(&allocation->extra));
    if (XH_UNLIKELY(extra == NULL || name_size > extra->name_capacity))
        return false;
    memcpy(extra->name, name, name_size);
    xh_store_pointer(&allocation->extra, (char *)extra + XH_EXTRA_NAMED);
    return true;
}

/* Gives extra data, with this name, to an allocation that is not live yet. False if host memory ran out. */
static XH_ALWAYS_INLINE bool xh_name_record(xh_allocation *allocation, const char *name)
{
    const size_t name_size = strlen(name) + 1;
    return XH_LIKELY(xh_name_in_place(allocation, name, name_size)) ||
           xh_name_record_slowly(allocation, name, name_size);
}

/* Marks the extra data of a freed allocation, if it has any, as unused. */
static XH_ALWAYS_INLINE void xh_release_extra(xh_allocation *allocation)
{
    xh_extra *extra = xh_extra_of(allocation);
    if (extra != NULL) {
        xh_store_pointer(&allocation->extra, (char *)extra + XH_EXTRA_UNUSED);
        /* The record is likely to be the next one that is named. */
        XH_PREFETCH(&extra->name);
        XH_PREFETCH((const void *)((uintptr_t)&extra->name + XH_CACHE_LINE - 1));
    }
}

/* The extra data of a live allocation, created if need be. Null if host memory ran out. */
xh_extra *xh_ensure_extra(xh_allocation *allocation);

/* These two change a live allocation. A null name removes it. Renaming is false if host memory ran out, and the old
 * name then stays. */
bool xh_rename_allocation(xh_allocation *allocation, const char *name);
void xh_store_user_data(xh_allocation *allocation, void *user_data);

/* Frees the extra data of a record that is about to be freed itself. */
void xh_delete_extra(xh_range *record, const xh_host_allocator *host);

#endif
