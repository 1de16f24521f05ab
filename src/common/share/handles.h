/* The operating system's part in sharing: handles, shared pages, and messages that carry a handle. */
#ifndef XH_COMMON_HANDLES_H
#define XH_COMMON_HANDLES_H

#include "common/os/platform.h"
#include "crossheap/share.h"

/* XH_ERROR_INVALID_HANDLE if it is not open. The copy is not inherited by other programs. */
xh_result xh_duplicate_handle(xh_os_handle handle, xh_os_handle *copy);
/* A copy of a memfd that has a file position of its own. False for any other handle. Sets no message. */
bool xh_reopen_handle(xh_os_handle handle, xh_os_handle *copy);
void xh_close_handle(xh_os_handle handle);

/* Keeps a descriptor that a driver has just made from other programs, which not every driver does. It closes the
 * descriptor if that fails. */
xh_result xh_adopt_handle(xh_os_handle handle);

/* What a descriptor refers to, which tells it from a later one with the same number. */
typedef struct xh_handle_identity {
    uint64_t device;
    uint64_t node;
    bool is_known; /* the system may fail to tell */
} xh_handle_identity;

/* False if the handle is not open. Sets no message. */
bool xh_identify_handle(xh_os_handle handle, xh_handle_identity *identity);

/* Closes a handle after a failed import, unless it has stopped being `identity`. A descriptor should stay its owner's
 * then, but lavapipe 22 closes it (26 does not), and its number may be somebody else's by now. That goes unnoticed only
 * if another thread has just opened the same file under it. */
static inline void xh_close_unless_gone(xh_os_handle handle, const xh_handle_identity *identity)
{
    xh_handle_identity now;
    if (!xh_identify_handle(handle, &now))
        return;
    if (!now.is_known || !identity->is_known || (now.device == identity->device && now.node == identity->node))
        xh_close_handle(handle);
}

/* The same for a duplicate of a handle that is still open. */
static inline void xh_close_refused_copy(xh_os_handle copy, xh_os_handle original)
{
    xh_handle_identity identity;
    if (xh_identify_handle(original, &identity))
        xh_close_unless_gone(copy, &identity);
}

/* The size of a dma-buf, or 0 if it does not tell. */
uint64_t xh_handle_size(xh_os_handle handle);

/* Zeroed host memory that other processes can map. */
#define XH_SHARED_PAGE_SIZE 4096
xh_result xh_create_shared_page(xh_os_handle *handle);
/* XH_ERROR_INVALID_HANDLE for a handle of anything else. The mapping outlives the handle. */
xh_result xh_map_shared_page(xh_os_handle handle, void **page);
void xh_unmap_shared_page(void *page);

/* Sleeps while a word of a shared page is `expected`. May return early; `round` counts the calls of one wait. */
void xh_wait_for_word(xh_atomic_u32 *word, uint32_t expected, uint64_t timeout_ns, uint32_t round);
void xh_wake_word(xh_atomic_u32 *word);

/* A message is always XH_MAX_RECORD_BYTES long, so that a stream needs no framing. Deadlines are on xh_now_ns. */
xh_result xh_send_message(const xh_channel *channel, const uint8_t *bytes, xh_os_handle handle, uint64_t deadline_ns);
xh_result xh_receive_message(const xh_channel *channel, uint8_t *bytes, xh_os_handle *handle, uint64_t deadline_ns);

/* Closes a channel's connection, and the handles of the messages that nobody has received. */
void xh_close_connection(xh_os_handle connection);

#endif
