/* Which states a resource can have, and the one in which crossheap last left it. */
#include "common/queue/queue.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define STATE_BITS (15U * XH_STATUS_ONE_STATE)
#define CALLERS_STATE STATE_BITS /* which is no xh_state */

typedef struct state_rule {
    const char *name;
    xh_texture_usage texture_usage; /* that a texture needs for it */
    bool fits_buffers;
} state_rule;

static const state_rule rules[] = {
    [XH_STATE_AUTO] = {"AUTO", 0, true},
    [XH_STATE_UNDEFINED] = {"UNDEFINED", 0, true},
    [XH_STATE_COMMON] = {"COMMON", 0, true},
    [XH_STATE_READ] = {"READ", XH_TEXTURE_SAMPLED, true},
    [XH_STATE_STORAGE] = {"STORAGE", XH_TEXTURE_STORAGE, true},
    [XH_STATE_RENDER_TARGET] = {"RENDER_TARGET", XH_TEXTURE_RENDER_TARGET, false},
    [XH_STATE_DEPTH_WRITE] = {"DEPTH_WRITE", XH_TEXTURE_DEPTH_STENCIL, false},
    [XH_STATE_DEPTH_READ] = {"DEPTH_READ", XH_TEXTURE_DEPTH_STENCIL, false},
    [XH_STATE_COPY_SOURCE] = {"COPY_SOURCE", 0, true},
    [XH_STATE_COPY_DESTINATION] = {"COPY_DESTINATION", 0, true},
};

static bool allows(const xh_allocation *allocation, xh_state state)
{
    const state_rule *rule = &rules[state];
    if (allocation->kind == XH_KIND_TEXTURE)
        return (allocation->shape.texture.usage & rule->texture_usage) == rule->texture_usage;
    return rule->fits_buffers &&
           (state != XH_STATE_STORAGE || (allocation->shape.buffer.usage & XH_BUFFER_STORAGE) != 0);
}

xh_result xh_check_state(const xh_allocation *allocation, xh_state state, const char *field)
{
    if ((size_t)state >= XH_COUNT_OF(rules))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is %d, which is no xh_state", field, (int)state);
    if (!allows(allocation, state))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is XH_STATE_%s, but \"%s\" lacks the usage for that", field,
                       rules[state].name, xh_name_of(allocation));
    return XH_OK;
}

xh_state xh_usual_state(const xh_allocation *allocation)
{
    if (allocation->kind == XH_KIND_TEXTURE) {
        for (int state = XH_STATE_READ; state <= XH_STATE_DEPTH_WRITE; state++) {
            if (allows(allocation, (xh_state)state))
                return (xh_state)state;
        }
    }
    return XH_STATE_COMMON;
}

bool xh_is_private(const xh_allocation *allocation)
{
    const uint32_t open_traits =
        XH_TRAIT_SLICE | XH_TRAIT_SHARED | XH_TRAIT_MAPPABLE | XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS;
    return (xh_load_u32(&allocation->status) & (XH_STATUS_HANDLE_SEEN | XH_STATUS_ADDRESS_HELD)) == 0 &&
           (allocation->traits & open_traits) == 0;
}

xh_state xh_noted_state(const xh_allocation *allocation)
{
    const uint32_t bits = xh_load_u32(&allocation->status) & STATE_BITS;
    return bits != CALLERS_STATE ? (xh_state)(bits / XH_STATUS_ONE_STATE) : XH_STATE_AUTO;
}

void xh_note_callers_state(xh_allocation *allocation)
{
    (void)xh_change_status(allocation, CALLERS_STATE, 0);
}

bool xh_is_in_callers_state(const xh_allocation *allocation)
{
    return (xh_load_u32(&allocation->status) & STATE_BITS) == CALLERS_STATE;
}

void xh_note_state(xh_allocation *allocation, xh_state state)
{
    const uint32_t bits = (uint32_t)state * XH_STATUS_ONE_STATE;
    (void)xh_change_status(allocation, bits, STATE_BITS & ~bits);
}
