/* The textures of one frame on one device, and their way from state to state and from owner to owner. */
#ifndef XH_COMMON_STREAM_TEXTURES_H
#define XH_COMMON_STREAM_TEXTURES_H

#include "common/stream/endpoint.h"
#include "crossheap/fence.h"

typedef struct xh_texture_set {
    uint32_t count;
    xh_allocation *textures[XH_MAX_FRAME_TEXTURES];
    bool is_released;
    bool is_internal;    /* the user never gets them, and so is not told when they go */
    xh_ticket ticket;    /* of the stream's last work on them */
    bool has_users_work; /* which no ticket covers yet */
} xh_texture_set;

/* A frame that the user has. */
typedef struct xh_loan {
    xh_texture_set *set;
    xh_state states[XH_MAX_FRAME_TEXTURES]; /* as the user last saw them */
} xh_loan;

/* After a failure of these four, nothing is left. */

xh_result xh_create_private_set(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set);
/* Also gives a record of each texture, which the caller closes. */
xh_result xh_create_shared_set(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set,
                               xh_share_record *records);
/* The same, with internal textures in linear dma-bufs. */
xh_result xh_create_dma_buf_set(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set,
                                xh_share_record *records);
xh_result xh_import_set(const xh_endpoint *end, const xh_share_record *records, uint32_t count, xh_texture_set *set);

/* Makes the set's ticket cover the user's work too. */
xh_result xh_cover_users_work(const xh_endpoint *end, xh_texture_set *set);

/* Whether the GPU has finished with them. It never waits. */
bool xh_is_set_idle(const xh_endpoint *end, xh_texture_set *set);
void xh_free_set(const xh_endpoint *end, xh_texture_set *set);

/* The state itself, or XH_STATE_COMMON if the queue cannot name it. */
xh_state xh_nameable_state(const xh_endpoint *end, xh_state state);

/* Records barriers from the states in `before` to those in `after`. Null `before` means where they were last left. */
void xh_record_transitions(xh_commands *commands, const xh_texture_set *set, const xh_state *before,
                           const xh_state *after);

/* Submits a list that leaves the textures in these states. */
xh_result xh_submit_for_set(xh_commands *commands, xh_texture_set *set, const xh_state *states);

/* Brings them to these states, and acquires them first if they are released. The other side must have finished with
 * them already: the queue waits for nothing. */
xh_result xh_take_set(const xh_endpoint *end, xh_texture_set *set, const xh_state *states);

/* Releases them unless they are already, and signals the fence if there is one, which is on the GPU. It never waits. */
xh_result xh_release_set(const xh_endpoint *end, xh_texture_set *set, xh_fence *fence, uint64_t value);

/* Submits a copy of the textures into a set of the same shape, and releases that. The source's ticket then
 * covers both. */
xh_result xh_copy_and_release(const xh_endpoint *end, xh_texture_set *source, xh_texture_set *destination);

/* Makes crossheap refuse the user's uploads and copies to them, or accept those again. */
void xh_protect_set(const xh_texture_set *set, bool is_protected);

/* Fills in the textures and states of a cleared frame. */
void xh_lend_set(xh_texture_set *set, xh_loan *loan, xh_stream_frame *frame);

/* Takes note of the states that the user has changed in the frame. */
xh_result xh_end_loan(const xh_endpoint *end, xh_loan *loan, const xh_stream_frame *frame);

/* Before the stream's commands on a texture that the user has had: submits their transfers of it, or refuses. */
xh_result xh_ready_texture(const xh_endpoint *end, const xh_allocation *texture);

/* Whether the queue can take a texture out of a state that the user has named as frame.states[index]. */
xh_result xh_check_frame_state(const xh_endpoint *end, const xh_allocation *texture, xh_state state, uint32_t index);

#endif
