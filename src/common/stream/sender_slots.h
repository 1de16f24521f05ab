/* A sender's textures and pages. A slot is written only while no receiver can read it. */
#ifndef XH_COMMON_STREAM_SENDER_SLOTS_H
#define XH_COMMON_STREAM_SENDER_SLOTS_H

#include "common/stream/sender.h"

/* How many slots of a kind serve this many receivers, if each holds no more than one frame. */
uint32_t xh_slots_wanted(const xh_sender *sender, uint32_t receivers);

/* Those of the current shape that are not retired. */
uint32_t xh_count_slots(const xh_sender *sender, xh_slot_kind kind);

/* A free slot of the current shape, taken back from any receivers that have not claimed it; or null. */
xh_sender_slot *xh_find_free_slot(xh_sender *sender, xh_slot_kind kind);

/* The same, but it creates one if there are too few or none is free, so that it never waits. */
xh_result xh_get_slot(xh_sender *sender, xh_slot_kind kind, uint32_t receivers, xh_sender_slot **slot);

/* Adds a slot with the textures of an XH_MESSAGE_SUPPLY of the current shape. */
xh_result xh_add_supplied_slot(xh_sender *sender, const xh_message *supply);

void xh_retire_slots(xh_sender *sender, xh_slot_kind kind);

/* Frees the retired slots that nobody uses any more. */
void xh_collect_slots(xh_sender *sender);

/* How many frames a receiver has not yet given back. */
uint32_t xh_backlog_of(const xh_sender *sender, uint32_t link);

/* How many slots it may be reading, or its GPU. */
uint32_t xh_slots_held_by(const xh_sender *sender, uint32_t link);

/* Before a link goes. */
void xh_forget_link(xh_sender *sender, uint32_t link);

/* Needs an idle queue. Receivers keep what they have. */
void xh_free_slots(xh_sender *sender);

#endif
