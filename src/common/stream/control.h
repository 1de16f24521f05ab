/* The page that a sender shares with one receiver. Frames change hands here, each by one atomic operation, so neither
 * side ever needs the other to answer. Its layout is part of the protocol.
 *
 * A slot goes round these states. Only the sender leaves FREE, and only the receiver leaves HELD and ENDED. */
#ifndef XH_COMMON_STREAM_CONTROL_H
#define XH_COMMON_STREAM_CONTROL_H

#include "common/os/platform.h"
#include "crossheap/stream.h"

/* Room for textures and for host pages, with every receiver holding all that it may. */
#define XH_SLOT_TABLE_SIZE 128

typedef enum xh_slot_state {
    XH_SLOT_FREE = 0,
    XH_SLOT_POSTED, /* on offer. With XH_SEND_LATEST the sender may take it back */
    XH_SLOT_HELD,
    XH_SLOT_ENDED, /* given back, but the receiver's GPU may still be reading it */
} xh_slot_state;

typedef struct xh_frame_label {
    uint64_t number;
    uint64_t timestamp_ns;
    uint8_t data[XH_FRAME_DATA_BYTES];
} xh_frame_label;

typedef struct xh_slot_entry {
    /* A state, and the frame's sequence number. That rises with each post, and is the frame's value on the fence. */
    xh_atomic_u64 status;
    xh_atomic_u64 serial;   /* of the slot that has this index now, or 0 */
    xh_atomic_u64 previous; /* the sequence number that was posted to this receiver before */
    xh_frame_label label;   /* written while FREE, and read while HELD */
} xh_slot_entry;

typedef struct xh_control {
    /* Written by the sender. */
    xh_atomic_u64 finished; /* frames up to this sequence number are whole */
    /* Written by the receiver. */
    xh_atomic_u32 slots_read;   /* how many XH_MESSAGE_SLOT */
    xh_atomic_u32 lacks_fence;  /* it could not use the fence that was agreed on */
    xh_atomic_u32 stages_pages; /* it could not import the latest pages */
    /* Set by a side before it looks at the slots and sleeps, and cleared by the other, which then wakes it. A side sets
     * it only after reading its connection, or it could swallow a late wake and sleep with nobody left to wake it. */
    xh_atomic_u32 wake_sender;
    xh_atomic_u32 wake_receiver;
    uint32_t spare[9];
    xh_slot_entry slots[XH_SLOT_TABLE_SIZE];
} xh_control;

_Static_assert(sizeof(xh_control) == 64 + 104 * XH_SLOT_TABLE_SIZE, "a change of layout needs a new version");

static inline uint64_t xh_slot_status(uint64_t sequence, xh_slot_state state)
{
    return sequence << 2 | (uint64_t)state;
}

static inline xh_slot_state xh_state_in(uint64_t status)
{
    return (xh_slot_state)(status & 3);
}

static inline uint64_t xh_sequence_in(uint64_t status)
{
    return status >> 2;
}

#endif
