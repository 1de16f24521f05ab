/* The CPU's access to an allocation. Offsets count from the allocation's first byte, for slices too. Unless
 * xh_allocation_info.mappable is set, a flush or invalidation does nothing, and the other calls fail with
 * XH_ERROR_NOT_MAPPABLE. Each fails with XH_ERROR_OUT_OF_RANGE, touching nothing, if its range passes the end. Any
 * thread may call them, also on one allocation, as long as nobody writes bytes that another is using. On memory that is
 * not coherent, that goes for the whole atoms (up to 256 bytes) that xh_read and xh_invalidate touch.
 *
 * None waits for your own commands. xh_map, xh_write and xh_read do come after crossheap's transfers of the allocation:
 * they submit and await those, within the queue's timeout, and can fail as xh_submit_uploads does. They give
 * XH_ERROR_IN_USE if a manual uploader has not submitted them, and XH_ERROR_CONFLICT on a thread that may not submit.
 */
#ifndef CROSSHEAP_MAPPING_H
#define CROSSHEAP_MAPPING_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_mapped_range {
    xh_allocation *allocation;
    uint64_t offset;
    uint64_t size; /* or XH_WHOLE_SIZE */
} xh_mapped_range;

/* Gives a pointer to the first byte, good until the matching xh_unmap or xh_free. Calls nest, up to 250,000 deep; one
 * more gives XH_ERROR_TOO_LARGE. */
XH_API xh_result xh_map(xh_allocation *allocation, void **data);

/* Ends one xh_map. It does not flush. XH_ERROR_INVALID_ARGUMENT if there is none to end. */
XH_API xh_result xh_unmap(xh_allocation *allocation);

/* Makes the CPU's writes to a range visible to the GPU. The size may be XH_WHOLE_SIZE. The range is widened to the
 * device's atom, which never reaches another allocation. Coherent memory costs no driver call. */
XH_API xh_result xh_flush(xh_allocation *allocation, uint64_t offset, uint64_t size);

/* The mirror of xh_flush: makes the GPU's finished writes visible to the CPU. Flush your own writes first. */
XH_API xh_result xh_invalidate(xh_allocation *allocation, uint64_t offset, uint64_t size);

/* xh_flush for many ranges of one allocator, in few driver calls. All are checked before any is flushed. */
XH_API xh_result xh_flush_ranges(const xh_mapped_range *ranges, size_t count);

/* xh_invalidate for many ranges of one allocator, likewise. */
XH_API xh_result xh_invalidate_ranges(const xh_mapped_range *ranges, size_t count);

/* Copies `size` bytes in and flushes them. Needs no xh_map. A size of 0 does nothing. */
XH_API xh_result xh_write(xh_allocation *allocation, uint64_t offset, const void *data, size_t size);

/* Invalidates `size` bytes and copies them out. Needs no xh_map. A size of 0 does nothing. */
XH_API xh_result xh_read(xh_allocation *allocation, uint64_t offset, void *data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
