/* Kills a child at any moment but one. On Windows a packet's handles are first duplicated into the peer and then named
 * in the pipe, and a process that dies between the two leaves them in a peer that cannot know of them. */
#ifndef STREAM_KILLS_H
#define STREAM_KILLS_H

#include "support/child.h"

#ifdef _WIN32

/* In the child, before it opens a stream. */
void guard_packets(void);

/* As child_kill, for a child that is not frozen. */
bool kill_between_packets(child *c);

#else

static inline void guard_packets(void)
{
}

static inline bool kill_between_packets(child *c)
{
    return child_kill(c);
}

#endif

#endif
