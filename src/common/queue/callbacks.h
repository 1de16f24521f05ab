/* Completion callbacks: work for the CPU once a ticket is complete. */
#ifndef XH_COMMON_QUEUE_CALLBACKS_H
#define XH_COMMON_QUEUE_CALLBACKS_H

#include "common/allocation/pending.h"
#include "crossheap/queue.h"

/* Callbacks run in order, one at a time, and must not wait for the queue. One that fails runs again later;
 * `is_last_chance` says that the device is lost, or that it will not. One that succeeds is not touched again, so it may
 * free itself. */
typedef struct xh_callback xh_callback;
struct xh_callback {
    xh_result (*run)(xh_callback *callback, bool is_last_chance);
    xh_callback *next;
    xh_pending *pending; /* the work that it ends, which learns its ticket from xh_add_callbacks; may be null */
};

typedef struct xh_callback_list {
    xh_callback *first;
    xh_callback *last;
} xh_callback_list;

/* Moves all of `more` to the end of `list`. */
void xh_join_callbacks(xh_callback_list *list, xh_callback_list *more);

/* Moves callbacks to a ticket that has a queue. The caller keeps them alive until they have run. */
void xh_add_callbacks(xh_ticket ticket, xh_callback_list *callbacks);

/* Runs the callbacks of the tickets that are known to be complete. */
xh_result xh_run_callbacks(xh_queue *queue, bool is_last_chance);

/* Polls the queue and runs what is due. A callback that fails is left to whoever waits for its ticket. */
void xh_catch_up(xh_queue *queue);

#endif
