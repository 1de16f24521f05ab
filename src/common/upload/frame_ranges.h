/* Which bytes of a frame ring's buffer each frame has. The ring's mutex guards all of it.
 *
 * Frames do not go round the buffer, but take the lowest free range that should hold them. Allocations cannot move, so
 * a frame that began in the middle would split the free space and have to refuse a large request. */
#ifndef XH_COMMON_UPLOAD_FRAME_RANGES_H
#define XH_COMMON_UPLOAD_FRAME_RANGES_H

#include "common/queue/queue.h"

#define XH_MAX_RANGES_IN_FLIGHT 64 /* more are merged */

/* Bytes that one frame has taken. */
typedef struct xh_frame_range {
    uint64_t start;
    uint64_t end;
    uint64_t ticket; /* its value; the largest there is until the frame ends */
} xh_frame_range;

/* Free bytes, which lie before the range of this index. */
typedef struct xh_free_frame_range {
    uint32_t index;
    uint64_t start;
    uint64_t end;
} xh_free_frame_range;

/* It starts zeroed, but for `size`. */
typedef struct xh_frame_ranges {
    uint64_t size;
    uint64_t head;       /* where the current frame's newest range ends; 0 if it has none */
    uint64_t taken;      /* by the current frame */
    uint64_t last_taken; /* by the frame before */
    /* By address. The current frame starts a range only at 0 or behind one in flight, which bounds their number. */
    xh_frame_range items[2 * XH_MAX_RANGES_IN_FLIGHT + 1];
    uint32_t count;
} xh_frame_ranges;

/* Finds room for `size` aligned bytes, and waits for frames in flight if need be. */
xh_result xh_find_frame_range(xh_frame_ranges *ranges, xh_queue *queue, uint64_t size, uint64_t alignment,
                              xh_free_frame_range *found);

/* Adds the range that was just found, up to `end`, to the current frame. */
void xh_take_frame_range(xh_frame_ranges *ranges, xh_free_frame_range from, uint64_t end);

/* Frees bytes of the current frame. False, with nothing changed, if it has taken more right behind them. */
bool xh_give_back_frame_bytes(xh_frame_ranges *ranges, uint64_t start, uint64_t end);

/* The current frame's ranges last until this ticket, and the next frame begins. */
void xh_end_frame_ranges(xh_frame_ranges *ranges, xh_ticket ended);

#endif
