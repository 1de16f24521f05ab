/* On Windows a writer duplicates handles into the reader, and then names them in a pipe. A write that comes between the
 * reader's last read and its closing of the pipe succeeds, and nobody would close those handles. These calls keep the
 * two apart. Each side waits at most 100 ms for the other, which may be frozen, and writers never wait for each other.
 */
#ifndef XH_COMMON_DELIVERY_H
#define XH_COMMON_DELIVERY_H

#include "crossheap/share.h"

/* Call before duplicating handles into the process. End the delivery once they are written or taken back. */
xh_os_handle xh_begin_delivery(xh_os_handle process);

/* Closes a handle that was duplicated into the process and could not be written. */
void xh_take_back_handle(xh_os_handle process, xh_os_handle handle);

/* Ignores 0. */
void xh_end_delivery(xh_os_handle delivery);

/* Closes the pipe, after `drain` has read it empty and closed the handles that were named in it. */
typedef void xh_pipe_drainer(void *context);
void xh_close_pipe(xh_os_handle pipe, xh_pipe_drainer *drain, void *context);

#endif
