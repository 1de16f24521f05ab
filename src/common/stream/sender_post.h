/* A frame's way from the sender's queue to its receivers. */
#ifndef XH_COMMON_STREAM_SENDER_POST_H
#define XH_COMMON_STREAM_SENDER_POST_H

#include "common/stream/sender.h"

/* Offers a slot's frame to the receivers that have not had it. Needs fewer than `depth` frames in flight. After a
 * failure none has got it, and the call may be repeated. */
xh_result xh_post_frame(xh_sender *sender, xh_sender_slot *slot, const xh_frame_label *label);

/* Tells the receivers of the frames that the queue has finished. It waits until no more than `most_left` are in flight,
 * or gives XH_ERROR_TIMEOUT. */
xh_result xh_finish_frames(xh_sender *sender, uint32_t most_left, uint64_t timeout_ns);

/* Whether a receiver cannot have a frame until xh_finish_frames has seen to it. */
bool xh_is_awaited(const xh_sender *sender);

#endif
