#include "common/stream/sender_slots.h"

#include "common/share/handles.h"
#include "common/util/error.h"
#include "common/util/host.h"

static xh_slot_entry *entry_of(const xh_sender *sender, uint32_t link, const xh_sender_slot *slot)
{
    return &xh_control_of(&sender->links[link])->slots[slot->index];
}

static bool is_usable(const xh_sender_slot *slot, xh_slot_kind kind)
{
    return slot != NULL && slot->kind == kind && !slot->is_retired;
}

uint32_t xh_slots_wanted(const xh_sender *sender, uint32_t receivers)
{
    /* A receiver's GPU may still be reading the frame that it gave back last. */
    return receivers > 0 ? sender->depth + receivers : 1;
}

uint32_t xh_count_slots(const xh_sender *sender, xh_slot_kind kind)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < sender->slot_end; i++)
        count += is_usable(sender->slots[i], kind);
    return count;
}

/* Whether the entry is free now. It takes back a frame that is only on offer, if it may. */
static bool withdraw(xh_slot_entry *entry, bool may_take_back)
{
    const uint64_t status = xh_load_u64(&entry->status);
    if (xh_state_in(status) == XH_SLOT_POSTED && may_take_back)
        return xh_compare_exchange_u64(&entry->status, status, XH_SLOT_FREE) == status;
    return xh_state_in(status) == XH_SLOT_FREE;
}

static bool holds_last_frame(const xh_sender *sender, const xh_sender_slot *slot)
{
    return slot->frame_number != 0 && slot->frame_number == sender->label.number;
}

/* Whether no receiver can read the slot from now on. */
static bool try_to_free(const xh_sender *sender, xh_sender_slot *slot)
{
    if (slot->kind == XH_SLOT_PAGES && slot->sequence > sender->finished)
        return false;
    /* While one receiver holds it, taking it from the others would gain nothing. */
    XH_EACH_LINK (i, slot->posted_to) {
        if (xh_state_in(xh_load_u64(&entry_of(sender, i, slot)->status)) >= XH_SLOT_HELD)
            return false;
    }
    const bool may_take_back = sender->mode == XH_SEND_LATEST && !holds_last_frame(sender, slot);
    XH_EACH_LINK (i, slot->posted_to) {
        if (withdraw(entry_of(sender, i, slot), may_take_back))
            slot->posted_to &= ~xh_link_bit(i);
    }
    return slot->posted_to == 0;
}

xh_sender_slot *xh_find_free_slot(xh_sender *sender, xh_slot_kind kind)
{
    /* Oldest first, which leaves the receivers the frames that they are likeliest to want. */
    for (uint64_t from = 0;;) {
        xh_sender_slot *oldest = NULL;
        for (uint32_t i = 0; i < sender->slot_end; i++) {
            xh_sender_slot *slot = sender->slots[i];
            if (is_usable(slot, kind) && slot->sequence >= from &&
                (oldest == NULL || slot->sequence < oldest->sequence))
                oldest = slot;
        }
        if (oldest == NULL || try_to_free(sender, oldest))
            return oldest;
        from = oldest->sequence + 1;
    }
}

static void free_slot(xh_sender *sender, xh_sender_slot *slot)
{
    if (sender->last == slot)
        sender->last = NULL;
    sender->slots[slot->index] = NULL;
    while (sender->slot_end > 0 && sender->slots[sender->slot_end - 1] == NULL)
        sender->slot_end--;
    for (uint32_t i = 0; i < XH_MAX_FRAME_TEXTURES; i++)
        xh_close_record(&slot->records[i]);
    xh_free_set(&sender->end, &slot->set);
    xh_free_host_frame(&slot->pages);
    xh_host_free(sender->end.host, slot);
}

static xh_result new_slot(xh_sender *sender, xh_slot_kind kind, xh_sender_slot **slot)
{
    uint32_t index = 0;
    while (index < sender->slot_end && sender->slots[index] != NULL)
        index++;
    if (index == XH_SLOT_TABLE_SIZE)
        return XH_FAIL(XH_ERROR_TOO_MANY_OBJECTS, "the receivers of \"%s\" hold all its %d slots", sender->end.name,
                       XH_SLOT_TABLE_SIZE);
    *slot = xh_host_allocate(sender->end.host, sizeof **slot);
    if (*slot == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    **slot = (xh_sender_slot){.kind = kind, .index = index, .serial = ++sender->serial, .shape = sender->shape};
    sender->slots[index] = *slot;
    sender->slot_end += index == sender->slot_end;
    return XH_OK;
}

/* Shared if they can be, since a receiver may come at any time. */
static xh_result create_textures(xh_sender *sender, xh_sender_slot *slot)
{
    if (xh_has_route(&sender->end.capabilities, XH_STREAM_SHARED)) {
        const xh_result result = xh_create_shared_set(&sender->end, &slot->shape, &slot->set, slot->records);
        if (!xh_is_refusal(result))
            return result;
        xh_set_reason(&sender->shape_obstacle, "the sender cannot share these textures: %s", xh_last_error());
    }
    return xh_create_private_set(&sender->end, &slot->shape, &slot->set);
}

xh_result xh_get_slot(xh_sender *sender, xh_slot_kind kind, uint32_t receivers, xh_sender_slot **slot)
{
    const uint32_t wanted = xh_slots_wanted(sender, receivers);
    uint32_t count = xh_count_slots(sender, kind);
    *slot = count >= wanted ? xh_find_free_slot(sender, kind) : NULL;
    /* Those beyond what the receivers could hold are left over from others that have gone. */
    for (; *slot != NULL && count > wanted + 2 * receivers && !holds_last_frame(sender, *slot); count--) {
        (*slot)->is_retired = true;
        *slot = xh_find_free_slot(sender, kind);
    }
    if (*slot != NULL)
        return XH_OK;
    xh_sender_slot *made = NULL;
    xh_result result = new_slot(sender, kind, &made);
    if (result != XH_OK)
        return result;
    if (kind == XH_SLOT_PAGES)
        result = xh_create_host_frame(&sender->end, &made->shape, &made->pages);
    else if (kind == XH_SLOT_DMA_BUFS)
        result = xh_create_dma_buf_set(&sender->end, &made->shape, &made->set, made->records);
    else
        result = create_textures(sender, made);
    if (result == XH_OK)
        *slot = made;
    else
        free_slot(sender, made);
    return result;
}

xh_result xh_add_supplied_slot(xh_sender *sender, const xh_message *supply)
{
    xh_sender_slot *slot = NULL;
    xh_result result = new_slot(sender, XH_SLOT_SUPPLIED_TEXTURES, &slot);
    if (result != XH_OK)
        return result;
    result = xh_import_set(&sender->end, supply->records, supply->record_count, &slot->set);
    /* An import cannot be exported again, so these are what every receiver gets. */
    for (uint32_t i = 0; result == XH_OK && i < supply->record_count; i++) {
        xh_share_record record = supply->records[i];
        result = xh_duplicate_handle(supply->records[i].handle, &record.handle);
        if (result == XH_OK)
            slot->records[i] = record;
    }
    if (result != XH_OK)
        free_slot(sender, slot);
    return result;
}

void xh_retire_slots(xh_sender *sender, xh_slot_kind kind)
{
    for (uint32_t i = 0; i < sender->slot_end; i++) {
        if (is_usable(sender->slots[i], kind))
            sender->slots[i]->is_retired = true;
    }
}

void xh_collect_slots(xh_sender *sender)
{
    for (uint32_t i = 0; i < sender->slot_end; i++) {
        xh_sender_slot *slot = sender->slots[i];
        if (slot == NULL || !slot->is_retired || slot == sender->open || slot == sender->last)
            continue;
        if (!try_to_free(sender, slot) || !xh_is_set_idle(&sender->end, &slot->set) ||
            !xh_poll_ticket(slot->pages.ticket))
            continue;
        /* This tells the receivers to free their side of it. */
        XH_EACH_LINK (link, slot->known_to)
            xh_store_u64(&entry_of(sender, link, slot)->serial, 0);
        free_slot(sender, slot);
    }
}

/* Bit i of `states` stands for xh_slot_state i. */
static uint32_t count_entries(const xh_sender *sender, uint32_t link, uint32_t states)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < sender->slot_end; i++) {
        const xh_sender_slot *slot = sender->slots[i];
        if (slot != NULL && (slot->posted_to & xh_link_bit(link)) != 0)
            count += states >> xh_state_in(xh_load_u64(&entry_of(sender, link, slot)->status)) & 1;
    }
    return count;
}

uint32_t xh_backlog_of(const xh_sender *sender, uint32_t link)
{
    return count_entries(sender, link, 1U << XH_SLOT_POSTED | 1U << XH_SLOT_HELD);
}

uint32_t xh_slots_held_by(const xh_sender *sender, uint32_t link)
{
    return count_entries(sender, link, 1U << XH_SLOT_HELD | 1U << XH_SLOT_ENDED);
}

void xh_forget_link(xh_sender *sender, uint32_t link)
{
    for (uint32_t i = 0; i < sender->slot_end; i++) {
        xh_sender_slot *slot = sender->slots[i];
        if (slot == NULL)
            continue;
        /* Nobody will tell when that process or its GPU is done with a slot that it held, so none is written again. */
        if ((slot->posted_to & xh_link_bit(link)) != 0 && !withdraw(entry_of(sender, link, slot), true))
            slot->is_retired = true;
        slot->posted_to &= ~xh_link_bit(link);
        slot->known_to &= ~xh_link_bit(link);
    }
}

void xh_free_slots(xh_sender *sender)
{
    while (sender->slot_end > 0)
        free_slot(sender, sender->slots[sender->slot_end - 1]);
}
