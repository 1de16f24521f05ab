#include "common/queue/resource_state.h"

#include "common/allocation/pending.h"
#include "common/pool/label.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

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
    [XH_STATE_PRESENT] = {"PRESENT", 0, false},
};

static bool is_wrapped(const xh_allocation *allocation)
{
    return (allocation->traits & XH_TRAIT_WRAPPED) != 0;
}

/* D3D12 lets its legacy barriers, which are ours, and its enhanced ones meet only in the common layout. */
static bool leaves_common_layout(const xh_allocation *allocation, xh_state state)
{
    return allocation->kind == XH_KIND_TEXTURE && allocation->has_own_layout && state != XH_STATE_AUTO &&
           state != XH_STATE_COMMON;
}

static bool allows(const xh_allocation *allocation, xh_state state)
{
    const state_rule *rule = &rules[state];
    if (state == XH_STATE_PRESENT && !is_wrapped(allocation))
        return false;
    if (allocation->kind == XH_KIND_TEXTURE)
        return (allocation->shape.texture.usage & rule->texture_usage) == rule->texture_usage;
    return rule->fits_buffers &&
           (state != XH_STATE_STORAGE || (allocation->shape.buffer.usage & XH_BUFFER_STORAGE) != 0);
}

xh_result xh_check_state(const xh_allocation *allocation, xh_state state, const char *field)
{
    if ((size_t)state >= XH_COUNT_OF(rules))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is %d, which is no xh_state", field, (int)state);
    if (leaves_common_layout(allocation, state))
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "%s is XH_STATE_%s, but %s has an initial_layout: bring it to D3D12_BARRIER_LAYOUT_COMMON, "
                       "and give XH_STATE_COMMON",
                       field, rules[state].name, xh_label_of(allocation));
    if (!allows(allocation, state))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is XH_STATE_%s, but %s lacks the usage for that", field,
                       rules[state].name, xh_label_of(allocation));
    return XH_OK;
}

xh_state xh_usual_state(const xh_allocation *allocation)
{
    if (allocation->kind == XH_KIND_TEXTURE) {
        for (int state = XH_STATE_READ; state <= XH_STATE_DEPTH_WRITE; state++) {
            if (allows(allocation, (xh_state)state) && !leaves_common_layout(allocation, (xh_state)state))
                return (xh_state)state;
        }
    }
    return XH_STATE_COMMON;
}

static uint32_t state_bits(const xh_allocation *allocation)
{
    return xh_load_u32(&allocation->status) & XH_STATUS_STATE;
}

static bool is_aliased(const xh_allocation *allocation)
{
    return (allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS)) != 0;
}

/* Whether no other resource, side or owner can have put contents in it. */
static bool is_ours_alone(const xh_allocation *allocation)
{
    return !is_aliased(allocation) && (allocation->traits & (XH_TRAIT_SLICE | XH_TRAIT_SHARED)) == 0;
}

bool xh_is_private(const xh_allocation *allocation)
{
    const uint32_t seen = XH_STATUS_HANDLE_SEEN | (allocation->kind == XH_KIND_BUFFER ? XH_STATUS_ADDRESS_HELD : 0U);
    return (xh_load_u32(&allocation->status) & seen) == 0 && is_ours_alone(allocation);
}

xh_state xh_noted_state(const xh_allocation *allocation)
{
    const uint32_t bits = state_bits(allocation);
    return bits < XH_STATUS_UNKNOWN_PAST ? (xh_state)(bits / XH_STATUS_ONE_STATE) : XH_STATE_AUTO;
}

xh_state xh_known_state(const xh_allocation *texture)
{
    const uint32_t status = xh_load_u32(&texture->status);
    const bool may_have_changed = (status & (XH_STATUS_HANDLE_SEEN | XH_STATUS_STATE_TOLD)) == XH_STATUS_HANDLE_SEEN;
    return may_have_changed ? XH_STATE_AUTO : xh_noted_state(texture);
}

static void set_state_bits(xh_allocation *allocation, uint32_t bits)
{
    (void)xh_change_status(allocation, bits, XH_STATUS_STATE & ~bits);
}

void xh_note_state(xh_allocation *allocation, xh_state state)
{
    set_state_bits(allocation, (uint32_t)state * XH_STATUS_ONE_STATE);
}

void xh_note_callers_state(xh_allocation *allocation)
{
    set_state_bits(allocation, XH_STATUS_CALLERS_STATE);
}

void xh_note_unknown_past(xh_allocation *allocation)
{
    set_state_bits(allocation, XH_STATUS_UNKNOWN_PAST);
    (void)xh_change_status(allocation, XH_STATUS_HANDLE_SEEN, XH_STATUS_STATE_TOLD);
}

bool xh_is_in_callers_state(const xh_allocation *allocation)
{
    return state_bits(allocation) == XH_STATUS_CALLERS_STATE;
}

void xh_note_released(xh_allocation *allocation)
{
    set_state_bits(allocation, XH_STATUS_RELEASED);
}

bool xh_is_released(const xh_allocation *allocation)
{
    return state_bits(allocation) == XH_STATUS_RELEASED;
}

xh_result xh_check_usable(const xh_allocation *allocation)
{
    if (xh_is_released(allocation))
        return XH_FAIL(XH_ERROR_IN_USE, "%s is released to the other side: call xh_acquire first",
                       xh_label_of(allocation));
    if ((xh_load_u32(&allocation->status) & XH_STATUS_EVICTED) != 0 ||
        xh_load_u32(&xh_block_of(allocation)->is_evicted) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "%s is evicted: call xh_make_resident first", xh_label_of(allocation));
    if (xh_has_pending(allocation, XH_PENDING_FREE))
        return XH_FAIL(XH_ERROR_FREED, "%s waits to be freed", xh_label_of(allocation));
    /* Only after that, as another thread may just have carried out the deferred free. */
    const xh_result result = xh_check_handle(allocation, "use");
    return result == XH_OK ? xh_check_owners_move(allocation) : result;
}

void xh_set_read_only(xh_allocation *texture, bool is_read_only)
{
    xh_extra_of(texture)->is_read_only = is_read_only;
}

xh_result xh_check_writable(const xh_allocation *allocation)
{
    const xh_extra *extra = allocation->kind == XH_KIND_TEXTURE ? xh_extra_of(allocation) : NULL;
    if (extra == NULL || !extra->is_read_only)
        return XH_OK;
    return XH_FAIL(XH_ERROR_IN_USE, "%s belongs to a stream: write to it only between xh_begin_send and xh_end_send",
                   xh_label_of(allocation));
}

/* Whether a transfer that names no state to keep may go ahead on a texture whose state is not known. */
static bool may_discard(const xh_allocation *texture, xh_state before, xh_coverage coverage)
{
    const xh_state noted = xh_noted_state(texture);
    const bool is_new = noted == XH_STATE_AUTO || noted == XH_STATE_UNDEFINED;
    /* crossheap has not seen its past, and a swapchain's image is new again in each frame. */
    if (is_wrapped(texture) || state_bits(texture) == XH_STATUS_UNKNOWN_PAST)
        return before == XH_STATE_UNDEFINED;
    if (before == XH_STATE_UNDEFINED && (is_new || is_aliased(texture)))
        return true;
    if (coverage != XH_COVERAGE_READ && is_new && xh_is_private(texture))
        return true;
    /* Vulkan discards from any layout, while a D3D12 barrier always needs the true state. */
    if (before == XH_STATE_UNDEFINED)
        return coverage == XH_COVERAGE_ALL && !xh_allocator_of(texture)->device.textures_start_common;
    /* Nothing draws to a texture that is only sampled, so its handle was fetched for a view. */
    const xh_texture_usage written = XH_TEXTURE_STORAGE | XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_DEPTH_STENCIL;
    const bool is_only_sampled = (texture->shape.texture.usage & written) == 0;
    /* But the owner of a marked one has its own way to fill it, and may have filled the other mips. */
    if (coverage == XH_COVERAGE_MIPS)
        return noted == XH_STATE_AUTO && is_only_sampled && is_ours_alone(texture) &&
               (texture->traits & XH_TRAIT_MARKED) == 0;
    const bool is_unseen = (xh_load_u32(&texture->status) & XH_STATUS_HANDLE_SEEN) == 0;
    return coverage == XH_COVERAGE_ALL && is_new && (is_unseen || is_only_sampled);
}

xh_result xh_check_before(const xh_allocation *texture, xh_state before, xh_coverage coverage)
{
    /* Naming a state would not help. */
    if (xh_is_released(texture))
        return xh_check_usable(texture);
    const bool is_named = before != XH_STATE_AUTO && before != XH_STATE_UNDEFINED;
    if (is_named || xh_has_pending(texture, XH_PENDING_QUEUED))
        return XH_OK;
    /* Read second: a submit on another thread notes the state first, and then ends the queued transfers. */
    const xh_state known = xh_known_state(texture);
    if (known != XH_STATE_AUTO && (known != XH_STATE_UNDEFINED || coverage != XH_COVERAGE_READ))
        return XH_OK;
    if (xh_is_in_callers_state(texture))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "before must name the state of %s, which was created with an initial state or layout",
                       xh_label_of(texture));
    if (may_discard(texture, before, coverage))
        return XH_OK;
    const bool can_be_new = xh_noted_state(texture) <= XH_STATE_UNDEFINED;
    return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                   "before must name the state of %s, which crossheap cannot know; or call xh_set_texture_state%s",
                   xh_label_of(texture), can_be_new ? ". Give XH_STATE_UNDEFINED if it is new" : "");
}

xh_start_state xh_resolve_before(const xh_allocation *allocation, xh_state before, xh_coverage coverage)
{
    const xh_state noted = xh_noted_state(allocation);
    const bool is_private = xh_is_private(allocation);
    const bool is_named = before != XH_STATE_AUTO && before != XH_STATE_UNDEFINED;
    if (allocation->kind == XH_KIND_BUFFER) {
        const bool is_untouched = is_private && (allocation->traits & XH_TRAIT_MAPPABLE) == 0;
        const bool is_new = noted == XH_STATE_AUTO && (is_untouched || before == XH_STATE_UNDEFINED);
        return (xh_start_state){is_named ? before : is_new ? XH_STATE_UNDEFINED : XH_STATE_COMMON, false};
    }
    const xh_state last = noted != XH_STATE_AUTO ? noted : XH_STATE_UNDEFINED;
    /* Without its handle the caller cannot know better. */
    if (is_private && !xh_is_in_callers_state(allocation))
        return (xh_start_state){last, false};
    if (is_named)
        return (xh_start_state){before, false};
    if (before == XH_STATE_UNDEFINED && is_wrapped(allocation))
        return (xh_start_state){xh_known_state(allocation) != XH_STATE_AUTO ? last : XH_STATE_UNDEFINED, true};
    const bool is_unknown = xh_known_state(allocation) == XH_STATE_AUTO;
    return (xh_start_state){last, last == XH_STATE_UNDEFINED || (is_unknown && coverage == XH_COVERAGE_ALL) ||
                                      (before == XH_STATE_UNDEFINED && is_aliased(allocation))};
}

static xh_result tell_state(xh_allocation *texture, xh_state state)
{
    if (texture->kind != XH_KIND_TEXTURE)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is no texture", xh_label_of(texture));
    const xh_result result = xh_check_state(texture, state, "state");
    if (result != XH_OK)
        return result;
    if (state_bits(texture) == XH_STATUS_DESTINATION || xh_is_released(texture))
        return XH_FAIL(XH_ERROR_IN_USE, "%s is released, or is a move's destination", xh_label_of(texture));
    if (xh_has_pending(texture, XH_PENDING_QUEUED))
        return XH_FAIL(XH_ERROR_IN_USE, "%s has transfers that will change its state: call xh_submit_uploads first",
                       xh_label_of(texture));
    if (state == XH_STATE_AUTO) {
        (void)xh_change_status(texture, 0, XH_STATUS_STATE_TOLD);
    } else {
        xh_note_state(texture, state);
        (void)xh_change_status(texture, XH_STATUS_STATE_TOLD, 0);
    }
    return XH_OK;
}

xh_result xh_set_texture_state(xh_allocation *texture, xh_state state)
{
    xh_result result = xh_check_handle(texture, "set the state of");
    if (result != XH_OK)
        return result;
    (void)xh_begin_access(texture, true);
    result = tell_state(texture, state);
    xh_end_access(texture, true);
    return result;
}
