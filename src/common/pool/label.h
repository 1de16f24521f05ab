/* How messages speak of an allocation or a pool. */
#ifndef XH_COMMON_LABEL_H
#define XH_COMMON_LABEL_H

#include "common/pool/config.h"
#include "common/pool/record.h"

/* Its name in quotes, or its kind and size, as in `an unnamed buffer of 256 bytes`. The thread's last two results stay
 * valid, so one message can hold two. It reads only the record, so it also serves for a tracked handle that is freed.
 */
XH_COLD const char *xh_label_of(const xh_allocation *allocation);

/* The same for a pool: `the pool "name"`, or `an unnamed pool in memory type 1`. */
XH_COLD const char *xh_label_of_pool(const xh_pool_config *pool);

#endif
