/* Handles, channels and a second process, for tests of sharing. Each function asserts its own success. */
#ifndef SUPPORT_OS_H
#define SUPPORT_OS_H

#include <crossheap/share.h>

#include "test.h"

#define MILLISECOND UINT64_C(1000000)

uint32_t count_open_handles(void);
bool is_open(xh_os_handle handle);
/* Whether a program that this one starts would get it. */
bool is_inherited(xh_os_handle handle);
void close_handle(xh_os_handle handle);

/* A handle of something that is neither a GPU's memory nor a fence. */
xh_os_handle open_other_handle(void);

/* Two ends in this process. */
void open_channels(xh_channel *first, xh_channel *second);

/* Sends bytes with no handle. */
void send_bytes(const xh_channel *channel, const void *bytes, size_t size);

typedef struct peer {
    xh_channel channel;
    intptr_t process;
} peer;

/* Runs this program again as `PROGRAM --peer ROLE ADDRESS`. */
peer start_peer(const char *role);

/* In the peer: its end of the channel. */
xh_channel connect_to_parent(const char *address);

/* Waits for the peer to end, closes the channel and gives its exit code. */
int finish_peer(peer *other);

#endif
