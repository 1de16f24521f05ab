/* The uploader's records.
 *
 * A chunk of a transfer reserves a range of staging memory (reserve.c), is written with no lock held, and only then
 * joins the open batch (plan.c). So a submit never waits for a writer. A batch is a plan of commands, kept until it is
 * sent (batch.c): a failed submit can be made again.
 *
 * `mutex` guards all that is not atomic or fixed, and comes before every lock of a queue. */
#ifndef XH_COMMON_UPLOAD_UPLOADER_H
#define XH_COMMON_UPLOAD_UPLOADER_H

#include "common/upload/staging_memory.h"
#include "common/upload/transfer.h"
#include "common/util/containers.h"

/* The commands for one queue: phases, each a batch of barriers and then copies that do not depend on each other. */
typedef struct xh_command_plan {
    xh_array phases; /* where each but the first starts */
    xh_array barriers;
    xh_array copies;
    xh_range_list ranges; /* that the copies use */
} xh_command_plan;

typedef struct xh_batch {
    uint64_t serial; /* rises from 1 */
    xh_command_plan plans[XH_ROLE_COUNT];
    xh_callback_list deliveries;
    uint64_t bytes;
    bool acquires;     /* its main plan must wait for the copy queue */
    bool needs_ticket; /* even with no commands, since the caller recorded some */
} xh_batch;

/* An open xh_staging or xh_capture. */
typedef struct xh_reservation xh_reservation;
struct xh_reservation {
    xh_uploader *uploader;
    xh_chunk chunk;
    uint64_t submit_count;   /* the uploader's, when a capture was queued */
    xh_state noted_state;    /* when it was opened */
    xh_staging_range *range; /* null for a buffer that the GPU cannot copy to, whose bytes follow this record */
    xh_pending pending;      /* of a staging */
    const void *thread;
    xh_reservation *previous;
    xh_reservation *next;
};

struct xh_uploader {
    xh_executor executor;
    xh_allocator *allocator;
    const xh_host_allocator *host;
    xh_transfer_limits limits;
    bool is_manual;

    xh_mutex mutex;
    xh_condition changed; /* a writer has finished, or a page has been created */
    uint32_t sleepers;

    xh_staging_memory staging;
    xh_range_list in_flight[XH_ROLE_COUNT];
    uint32_t writers; /* threads that are filling a range, or creating a page, within a call */
    xh_reservation *reservations;
    uint64_t closed_reservations;

    xh_batch open;
    xh_batch sealed; /* empty unless a submit failed */
    uint64_t last_sent;
    uint64_t submit_count;            /* of xh_submit_uploads */
    xh_ticket tickets[XH_ROLE_COUNT]; /* the latest */

    /* The resources with transfers since the last xh_submit_uploads or xh_record_uploads. */
    xh_array claims;
    xh_table claim_indices;
    xh_array open_claims; /* indices of those that the open batch has taken out of their state on the main queue */
    const xh_allocation *last_aliased; /* among them */
    xh_callback_list queued_holds;
    xh_callback_list recorded_holds;
};

static inline xh_queue *xh_main_queue(const xh_uploader *uploader)
{
    return uploader->limits.queues[XH_ROLE_MAIN];
}

#endif
