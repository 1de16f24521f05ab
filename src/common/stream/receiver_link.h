/* A receiver's connection to its sender, and its side of the sender's slots. */
#ifndef XH_COMMON_STREAM_RECEIVER_LINK_H
#define XH_COMMON_STREAM_RECEIVER_LINK_H

#include "common/stream/receiver.h"

/* Connects and says hello. XH_ERROR_NO_PEER, with no message, if there is no sender. */
xh_result xh_join_sender(xh_receiver *receiver);

/* Reads all that has come, and never waits. If the sender has gone, it sets `farewell`. After a failure, or if the
 * receiver has to ask for another route, it is no longer connected. */
xh_result xh_read_sender(xh_receiver *receiver);

/* Says goodbye with a result, and disconnects. Open frames stay whole, as the sender never writes those again. */
void xh_leave_sender(xh_receiver *receiver, xh_result result);

/* Stops using the fence, and asks the sender to tell of finished frames itself. */
void xh_give_up_fence(xh_receiver *receiver);

/* Textures of the receiver's own that no open frame uses. */
xh_result xh_get_own_textures(xh_receiver *receiver, const xh_frame_shape *shape, xh_receiver_slot **slot);

/* Frees the slots that are of no more use, and that the queue has finished with. */
void xh_collect_receiver_slots(xh_receiver *receiver);

/* Needs an idle queue. */
void xh_free_receiver_slots(xh_receiver *receiver);

#endif
