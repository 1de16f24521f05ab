/* A queue that waits for another on the GPU uses that one's semaphore or fence. So a destroyed queue's record and
 * native objects stay until no other queue can be waiting for it. */
#ifndef XH_COMMON_QUEUE_AWAITED_H
#define XH_COMMON_QUEUE_AWAITED_H

#include "common/queue/queue.h"

/* Before `queue` submits a wait for `other`. False if host memory ran out. */
bool xh_keep_awaited_queue(xh_queue *queue, xh_queue *other);

/* The last step of destroying a queue, once its work is done. It lets go of the queues that it waited for. */
void xh_delete_queue(xh_queue *queue);

#endif
