#include "common/upload/frame_ranges.h"

#include <string.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define CURRENT_FRAME UINT64_MAX /* as a ticket */

static xh_free_frame_range free_range_at(const xh_frame_ranges *ranges, uint32_t index)
{
    return (xh_free_frame_range){index, index != 0 ? ranges->items[index - 1].end : 0,
                                 index != ranges->count ? ranges->items[index].start : ranges->size};
}

static uint64_t room_in(xh_free_frame_range range, uint64_t alignment)
{
    return range.end - xh_min(xh_align_up(range.start, alignment), range.end);
}

/* The free bytes behind the current frame's range that ends at `end`; none if it has no such range. */
static xh_free_frame_range free_range_behind(const xh_frame_ranges *ranges, uint64_t end)
{
    for (uint32_t i = 0; i < ranges->count; i++) {
        if (ranges->items[i].end == end && ranges->items[i].ticket == CURRENT_FRAME)
            return free_range_at(ranges, i + 1);
    }
    return (xh_free_frame_range){0};
}

/* The lowest with room for `wanted` bytes, or else the largest. */
static xh_free_frame_range choose_free_range(const xh_frame_ranges *ranges, uint64_t wanted, uint64_t alignment)
{
    xh_free_frame_range best = free_range_at(ranges, 0);
    for (uint32_t i = 1; i <= ranges->count && room_in(best, alignment) < wanted; i++) {
        if (room_in(free_range_at(ranges, i), alignment) > room_in(best, alignment))
            best = free_range_at(ranges, i);
    }
    return best;
}

/* Gives the ticket of the oldest frame that is still in flight, or CURRENT_FRAME. */
static uint64_t forget_finished_frames(xh_frame_ranges *ranges, const xh_queue *queue)
{
    const uint64_t completed = xh_load_u64(&queue->completed);
    uint64_t oldest = CURRENT_FRAME;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ranges->count; i++) {
        if (ranges->items[i].ticket > completed) {
            oldest = xh_min(oldest, ranges->items[i].ticket);
            ranges->items[kept++] = ranges->items[i];
        }
    }
    ranges->count = kept;
    return oldest;
}

xh_result xh_find_frame_range(xh_frame_ranges *ranges, xh_queue *queue, uint64_t size, uint64_t alignment,
                              xh_free_frame_range *found)
{
    *found = free_range_behind(ranges, ranges->head);
    if (room_in(*found, alignment) >= size)
        return XH_OK;
    /* The caller may have waited on a fence of their own, which the queue has not heard of. */
    xh_poll_queue(queue);
    for (;;) {
        const uint64_t oldest = forget_finished_frames(ranges, queue);
        *found = free_range_behind(ranges, ranges->head);
        /* A range that should hold the rest of the frame keeps it in few pieces. */
        if (room_in(*found, alignment) < size)
            *found = choose_free_range(ranges, xh_max(size, xh_max(ranges->taken, ranges->last_taken)), alignment);
        if (room_in(*found, alignment) >= size)
            return XH_OK;
        if (oldest == CURRENT_FRAME)
            return XH_FAIL(XH_ERROR_NO_SPACE,
                           "size is %" PRIu64 ", but this frame has taken %" PRIu64 " of the ring's %" PRIu64
                           " bytes, and the largest free range has %" PRIu64,
                           size, ranges->taken, ranges->size, room_in(*found, alignment));
        const xh_result result = xh_await((xh_ticket){queue, oldest}, queue->settings.timeout_ns);
        if (result != XH_OK)
            return XH_FAIL(result, "frames in flight fill the ring: %s", xh_last_error());
    }
}

void xh_take_frame_range(xh_frame_ranges *ranges, xh_free_frame_range from, uint64_t end)
{
    xh_frame_range *next = &ranges->items[from.index];
    if (from.index != 0 && next[-1].ticket == CURRENT_FRAME) {
        next[-1].end = end;
    } else {
        memmove(next + 1, next, (ranges->count++ - from.index) * sizeof(*next));
        *next = (xh_frame_range){from.start, end, CURRENT_FRAME};
    }
    ranges->head = end;
    ranges->taken += end - from.start;
}

bool xh_give_back_frame_bytes(xh_frame_ranges *ranges, uint64_t start, uint64_t end)
{
    const uint32_t behind = free_range_behind(ranges, end).index;
    if (behind == 0)
        return false;
    ranges->items[behind - 1].end = start;
    ranges->head = ranges->head == end ? start : ranges->head;
    ranges->taken -= end - start;
    return true;
}

/* Merges the two neighbours that span the fewest bytes. They then last until the later one's ticket. */
static void merge_two_ranges(xh_frame_ranges *ranges)
{
    xh_frame_range *const last = &ranges->items[ranges->count - 1];
    xh_frame_range *best = ranges->items;
    for (xh_frame_range *each = best + 1; each < last; each++) {
        if (each[1].end - each->start < best[1].end - best->start)
            best = each;
    }
    *best = (xh_frame_range){best->start, best[1].end, xh_max(best->ticket, best[1].ticket)};
    memmove(best + 1, best + 2, (size_t)(last - (best + 1)) * sizeof(*best));
    ranges->count--;
}

void xh_end_frame_ranges(xh_frame_ranges *ranges, xh_ticket ended)
{
    for (uint32_t i = 0; i < ranges->count; i++)
        ranges->items[i].ticket = xh_min(ranges->items[i].ticket, ended.value);
    (void)forget_finished_frames(ranges, ended.queue);
    while (ranges->count > XH_MAX_RANGES_IN_FLIGHT)
        merge_two_ranges(ranges);
    ranges->last_taken = ranges->taken;
    ranges->head = ranges->taken = 0;
}
