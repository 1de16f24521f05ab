/* The uploader's records.
 *
 * A piece takes room in a page of staging memory, is written with no lock held, and only then joins the open batch. So
 * a submit never waits for a writer. A batch is a plan, kept until it is sent: a failed submit can be made again.
 *
 * `mutex` guards all that is not atomic or fixed, and comes before every lock of a queue. */
#ifndef XH_COMMON_UPLOADER_H
#define XH_COMMON_UPLOADER_H

#include "common/upload/transfer.h"
#include "common/util/containers.h"

/* One buffer of the staging ring. Pages are reused one by one, so a slow writer holds up only its own. */
typedef struct xh_page xh_page;
struct xh_page {
    xh_allocation *buffer;
    uint8_t *data;
    uint64_t size;
    bool is_readback;
    bool is_coherent;
    bool streams;
    uint64_t used;
    uint32_t writers;                  /* pieces that have room here, and are not in a batch yet */
    uint64_t unsent[XH_ROUTE_COUNT];   /* the last batch that uses it, until that is sent; else 0 */
    xh_ticket tickets[XH_ROUTE_COUNT]; /* of those that are sent */
    uint64_t last_batch;
    xh_atomic_u32 undelivered; /* readbacks */
    xh_page *next;
};

typedef struct xh_room {
    xh_page *page; /* null for a buffer that the CPU reaches in place */
    uint64_t offset;
} xh_room;

/* The commands for one queue: phases, each a batch of barriers and then copies that do not depend on each other. */
typedef struct xh_script {
    xh_array phases; /* where each but the first starts */
    xh_array barriers;
    xh_array copies;
} xh_script;

typedef struct xh_batch {
    uint64_t serial; /* rises from 1 */
    xh_script scripts[XH_ROUTE_COUNT];
    xh_callback_list deliveries;
    uint64_t bytes;
    bool acquires;     /* its main script must wait for the copy queue */
    bool needs_ticket; /* even with no commands, since the caller recorded some */
} xh_batch;

/* An open xh_staging. */
typedef struct xh_reservation xh_reservation;
struct xh_reservation {
    xh_uploader *uploader;
    xh_piece piece;
    xh_room room;
    const void *thread;
    xh_reservation *previous;
    xh_reservation *next;
};

struct xh_uploader {
    xh_allocator *allocator;
    const xh_host_allocator *host;
    xh_transfer_limits limits;
    uint64_t alignment; /* of rooms */
    bool is_manual;

    xh_mutex mutex;
    xh_condition changed; /* a writer has finished, or a page has been created */
    uint32_t sleepers;

    xh_page *pages;
    xh_page *current[2]; /* by is_readback */
    uint64_t page_bytes; /* with those being created */
    uint32_t growers;
    xh_reservation *reservations;

    xh_batch open;
    xh_batch sealed; /* empty unless a submit failed */
    uint64_t last_sent;
    xh_ticket tickets[XH_ROUTE_COUNT]; /* the latest */

    /* The resources with transfers since the last xh_submit_uploads. */
    xh_array claims;
    xh_table claim_indices;
    xh_array open_claims; /* indices of those that the open batch has taken out of their state on the main queue */

    /* Readbacks of mappable buffers, which a write in place must not overtake. They are numbered, and end in order. */
    xh_atomic_u32 mapped_reads_queued;
    xh_atomic_u32 mapped_reads_done;
    xh_table last_mapped_reads;
};

/* The plan (upload_plan.c). All need the mutex, and change nothing when they fail. */

xh_result xh_plan_piece(xh_uploader *uploader, const xh_piece *piece, xh_room room);

/* Ends the open batch by putting what it used on the main queue back in its state: the caller's own work may come next.
 * New resources stay on the copy queue, unless `hands_over`. */
xh_result xh_plan_ending(xh_uploader *uploader, bool hands_over);

/* Forgets the resources, once their transfers are all sent, recorded, or with `is_dropped` given up. */
void xh_release_claims(xh_uploader *uploader, bool is_dropped);

/* xh_announce for all of its resources. */
xh_result xh_announce_script(const xh_script *script, xh_commands *commands);
void xh_record_script(const xh_script *script, xh_commands *commands);

static inline bool xh_is_empty_script(const xh_script *script)
{
    return script->barriers.count == 0 && script->copies.count == 0;
}

/* Sending (uploader.c). These need the mutex. */

bool xh_has_unsent(const xh_uploader *uploader);
xh_result xh_send_batches(xh_uploader *uploader, bool hands_over);

/* Whether the GPU has enough of the uploader's work that nothing is gained by sending more now. */
bool xh_has_backlog(const xh_uploader *uploader);

/* A failure leaves all queued, to be reported by the next call that cannot do without a submit. */
void xh_send_if_due(xh_uploader *uploader);

/* Staging memory (staging.c). */

/* Takes the mutex, and may submit and wait. The piece then counts as a writer of the page. */
xh_result xh_take_room(xh_uploader *uploader, const xh_piece *piece, xh_room *room);

/* Leaves the room of a piece that has failed, and frees the page if nothing else has ever used it. Takes the mutex. */
void xh_give_up_room(xh_uploader *uploader, xh_room room);

/* These two need the mutex. */
void xh_leave_room(xh_uploader *uploader, xh_room room);
void xh_wake_sleepers(xh_uploader *uploader);

void xh_destroy_pages(const xh_uploader *uploader, xh_page *first);

/* A value that no other living thread has. */
const void *xh_this_thread(void);

/* Readback (readback.c). */

/* Plans a readback, with its delivery to `data`. Needs the mutex. */
xh_result xh_plan_readback(xh_uploader *uploader, const xh_piece *piece, xh_room room, uint8_t *data);

/* Frees deliveries that will never be sent. */
void xh_drop_deliveries(xh_callback_list *deliveries);

/* Sees the readbacks of a mappable buffer through, before it is written in place. Takes the mutex. */
xh_result xh_finish_reads_of(xh_uploader *uploader, const xh_allocation *buffer);

#endif
