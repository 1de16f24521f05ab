/* A sender's receivers. Whatever goes wrong with one ends its link, and reaches neither the sender's user nor the
 * others. */
#ifndef XH_COMMON_STREAM_SENDER_LINKS_H
#define XH_COMMON_STREAM_SENDER_LINKS_H

#include "common/stream/sender.h"

/* Accepts connections, and reads what has come on them. It never waits, and fails only if it could not accept. */
xh_result xh_serve_links(xh_sender *sender);

/* Ends a link for the reason in xh_last_error(), which the receiver is told with the result. */
void xh_drop_link(xh_sender *sender, uint32_t link, xh_result result);

/* False if the receiver did not get the message. It is then dropped, now or when its connection is next read. */
bool xh_tell_link(xh_sender *sender, uint32_t link, const xh_message *message);

/* Asks a receiver to create textures of the current shape, unless all that could are at it already. */
void xh_request_slots(xh_sender *sender, uint32_t count);

/* Asks a receiver whether it can open dma-bufs of the current shape, unless that is known or it has yet to answer. */
void xh_start_trial(xh_sender *sender, uint32_t link);

/* Sets a link's route and its reason. `obstacle` is to sharing, or null. */
void xh_set_route(xh_link *link, bool sender_imports, const char *obstacle);

xh_stream_link xh_describe_link(const xh_link *link);

/* Needs an idle queue. */
void xh_close_links(xh_sender *sender);

#endif
