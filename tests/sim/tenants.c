/* Which resources live where in a memory object. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

static XH_THREAD_LOCAL bool aliasing_allowed;

void sim_allow_aliasing(bool allowed)
{
    aliasing_allowed = allowed;
}

static size_t first_at_or_after(const sim_tenants *tenants, uint64_t offset)
{
    size_t low = 0, high = tenants->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (tenants->items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Neighbours are enough: a page with two kinds has two of them side by side. */
static bool check_neighbours(sim_driver *driver, sim_tenant low, sim_tenant high, uint64_t granularity)
{
    if (!sim_require(driver, low.offset + low.size <= high.offset,
                     "a resource of %.0f bytes at %.0f overlaps one at %.0f", (double)low.size, (double)low.offset,
                     (double)high.offset))
        return false;
    (void)sim_require(driver,
                      low.kind == high.kind || (low.offset + low.size - 1) / granularity < high.offset / granularity,
                      "resources of two kinds, at %.0f and %.0f, share a granularity page of %.0f bytes",
                      (double)low.offset, (double)high.offset, (double)granularity);
    return true;
}

bool sim_add_tenant(sim_driver *driver, sim_tenants *tenants, sim_tenant tenant, uint64_t granularity)
{
    if (aliasing_allowed)
        return false;
    const size_t at = first_at_or_after(tenants, tenant.offset);
    if (at > 0 && !check_neighbours(driver, tenants->items[at - 1], tenant, granularity))
        return false;
    if (at < tenants->count && !check_neighbours(driver, tenant, tenants->items[at], granularity))
        return false;
    tenants->items = sim_grow(tenants->items, tenants->count, &tenants->capacity, sizeof tenant);
    memmove(&tenants->items[at + 1], &tenants->items[at], (tenants->count++ - at) * sizeof tenant);
    tenants->items[at] = tenant;
    return true;
}

void sim_remove_tenant(sim_tenants *tenants, uint64_t offset)
{
    const size_t at = first_at_or_after(tenants, offset);
    memmove(&tenants->items[at], &tenants->items[at + 1], (--tenants->count - at) * sizeof(sim_tenant));
}

void sim_free_tenants(sim_tenants *tenants)
{
    free(tenants->items);
    *tenants = (sim_tenants){0};
}
