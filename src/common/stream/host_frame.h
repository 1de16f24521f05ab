/* One frame in host pages that both processes map, and the buffer through which this side's GPU reaches them: the
 * pages themselves if it can import them, else staging memory that the CPU copies. */
#ifndef XH_COMMON_STREAM_HOST_FRAME_H
#define XH_COMMON_STREAM_HOST_FRAME_H

#include "common/stream/pages.h"
#include "common/stream/textures.h"

typedef struct xh_host_frame {
    xh_pages pages;
    xh_allocation *buffer;
    bool is_imported;
    xh_ticket ticket; /* of the last copy */
} xh_host_frame;

/* XH_ERROR_UNSUPPORTED, with the reason, unless this queue can copy such a frame to and from pages. */
xh_result xh_check_host_frame(const xh_endpoint *end, const xh_frame_shape *shape);

/* For a sender and for a receiver, which only lends the handle. After a failure nothing is left. */
xh_result xh_create_host_frame(const xh_endpoint *end, const xh_frame_shape *shape, xh_host_frame *frame);
xh_result xh_open_host_frame(const xh_endpoint *end, const xh_frame_shape *shape, xh_os_handle pages,
                             xh_host_frame *frame);

void xh_free_host_frame(xh_host_frame *frame);

/* Submits the copy to the buffer. Once its ticket is complete, xh_finish_download puts the frame in the pages. */
xh_result xh_start_download(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set,
                            xh_host_frame *frame);
xh_result xh_finish_download(xh_host_frame *frame);

/* Submits the copy from the pages, which leaves the textures in these states. The last copy must be complete. */
xh_result xh_start_upload(const xh_endpoint *end, const xh_frame_shape *shape, xh_host_frame *frame,
                          xh_texture_set *set, const xh_state *states);

#endif
