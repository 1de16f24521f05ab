/* Named connections between the processes of one user: Unix sockets on Linux, and named pipes on Windows. They carry
 * whole packets with handles. No call but xh_wait_on blocks, whatever the peer does, beyond the short waits of
 * share/delivery.h on Windows. */
#ifndef XH_COMMON_CONNECTION_H
#define XH_COMMON_CONNECTION_H

#include "common/os/platform.h"
#include "crossheap/stream.h"

#define XH_MAX_PACKET_BYTES 4096
#define XH_MAX_PACKET_HANDLES 4

typedef struct xh_packet {
    uint32_t size;
    uint32_t handle_count;
    xh_os_handle handles[XH_MAX_PACKET_HANDLES];
    uint8_t bytes[XH_MAX_PACKET_BYTES];
} xh_packet;

/* One handle to sleep on, for any number of connections and an alarm. In these three structs all zero means closed. */
typedef struct xh_waiter {
    bool is_open;
    xh_os_handle handle;
    xh_os_handle timer;
} xh_waiter;

typedef struct xh_connection {
    bool is_open;
    uint32_t process_id; /* of the peer */
    const xh_waiter *waiter;
    xh_os_handle handle;
    xh_os_handle process;     /* Windows: the peer */
    xh_os_handle peer_waiter; /* Windows: its timer, once it has sent a packet */
} xh_connection;

typedef struct xh_listener {
    bool is_open;
    uint64_t key;
    const xh_waiter *waiter;
    xh_os_handle handle;       /* Linux */
    xh_os_handle instances[4]; /* Windows: of the pipe, each waiting for a client */
    xh_os_handle claim;        /* holds the name, until it is closed or the process ends */
    xh_os_handle entry;        /* Linux: the user's folder. Windows: the file that lists the name */
} xh_listener;

/* What stands for a name in the system's name spaces, so that the name itself is never a path. FNV-1a. */
static inline uint64_t xh_key_of_name(const char *name)
{
    uint64_t key = UINT64_C(0xCBF29CE484222325);
    for (; *name != '\0'; name++)
        key = (key ^ (uint8_t)*name) * UINT64_C(0x100000001B3);
    return key;
}

xh_result xh_open_waiter(xh_waiter *waiter);
void xh_close_waiter(xh_waiter *waiter);

/* Makes the waiter ready after a delay, in place of any earlier alarm; UINT64_MAX for none. It may also forget that the
 * waiter was ready, so call it before looking for work. */
void xh_set_alarm(const xh_waiter *waiter, uint64_t delay_ns);

/* Sleeps until the waiter is ready. May return early. */
void xh_wait_on(const xh_waiter *waiter, uint64_t timeout_ns);

/* False if it is certain that none of the waiter's connections and listeners has anything new. */
bool xh_may_have_news(const xh_waiter *waiter);

/* XH_ERROR_IN_USE if the name is taken. */
xh_result xh_listen(const char *name, const xh_waiter *waiter, xh_listener *listener);
void xh_close_listener(xh_listener *listener);

/* Turns other users away. XH_ERROR_NO_PEER, with no message, if nobody is waiting. */
xh_result xh_accept(xh_listener *listener, xh_connection *connection);

/* XH_ERROR_NO_PEER, with no message, if no process of this user listens or it has no room. */
xh_result xh_connect(const char *name, const xh_waiter *waiter, xh_connection *connection);

/* What was sent still arrives. */
void xh_disconnect(xh_connection *connection);

/* Sends duplicates of the handles. XH_ERROR_PEER_LOST if the peer is gone; XH_ERROR_TIMEOUT if it has left too much
 * unread. */
xh_result xh_send_packet(const xh_connection *connection, const xh_packet *packet);

/* The caller owns the handles. XH_ERROR_TIMEOUT, with no message, if nothing has come; XH_ERROR_PEER_LOST once all
 * that the peer sent before it went has been read; XH_ERROR_INVALID_RECORD for too many bytes or handles. */
xh_result xh_receive_packet(xh_connection *connection, xh_packet *packet);

/* Makes the peer's waiter ready, with no packet. */
void xh_wake_peer(const xh_connection *connection);

/* Calls `visit` for each listener of this user. */
typedef void xh_listener_visitor(void *context, const xh_sender_info *info);
xh_result xh_visit_listeners(xh_listener_visitor *visit, void *context);

#endif
