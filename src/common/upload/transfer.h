/* The checks that start an upload or a readback. */
#ifndef XH_COMMON_TRANSFER_H
#define XH_COMMON_TRANSFER_H

#include "common/upload/cutting.h"

/* Which of an uploader's two queues. */
typedef enum xh_queue_role {
    XH_ROLE_COPY = 0, /* first, as each batch goes there first */
    XH_ROLE_MAIN,
    XH_ROLE_COUNT,
} xh_queue_role;

typedef struct xh_transfer_limits {
    xh_queue *queues[XH_ROLE_COUNT]; /* the copy queue may be null */
    uint64_t page_size;              /* chunks are no larger, where they can be cut */
    uint64_t staging_size;
} xh_transfer_limits;

/* These check all but the room in staging memory. `data_size` is how much the caller has, or XH_WHOLE_SIZE for a
 * staging, which must be one chunk: `whole`. */
xh_result xh_start_buffer_transfer(const xh_transfer_limits *limits, xh_allocation *buffer,
                                   const xh_buffer_transfer *desc, uint64_t size, bool is_readback,
                                   xh_transfer *transfer);
xh_result xh_start_texture_transfer(const xh_transfer_limits *limits, xh_allocation *texture,
                                    const xh_texture_transfer *desc, uint64_t data_size, bool is_readback,
                                    xh_transfer *transfer);

#endif
