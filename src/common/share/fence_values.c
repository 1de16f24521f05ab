#include "common/share/fence_values.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"

xh_result xh_check_release_value(const xh_fence_values *values, uint64_t reached, uint64_t value,
                                 xh_value_range *passed)
{
    const uint64_t highest = xh_max(reached, xh_max(values->acquired, values->released));
    if (value <= highest)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "handover.value is %" PRIu64 ", and must rise above %" PRIu64
                       "; sides that do not take turns need a fence each",
                       value, highest);
    *passed = (xh_value_range){highest + 1, value};
    return XH_OK;
}

void xh_note_release_value(xh_fence_values *values, xh_value_range passed)
{
    if (values->own_count != 0 && passed.first == values->released + 1)
        values->own[(values->own_count - 1) % XH_OWN_RANGE_COUNT].last = passed.last;
    else
        values->own[values->own_count++ % XH_OWN_RANGE_COUNT] = passed;
    values->released = passed.last;
}

xh_result xh_check_acquire_value(const xh_fence_values *values, uint64_t value)
{
    for (uint64_t age = 1; age <= xh_min(values->own_count, XH_OWN_RANGE_COUNT); age++) {
        const xh_value_range *own = &values->own[(values->own_count - age) % XH_OWN_RANGE_COUNT];
        if (value > own->last)
            break;
        if (value >= own->first)
            return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                           "handover.value is %" PRIu64 ", which this side's own release with %" PRIu64
                           " reaches whether or not the peer has finished: use one fence for each direction",
                           value, own->last);
    }
    return XH_OK;
}
