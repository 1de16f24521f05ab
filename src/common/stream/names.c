/* The list of senders. */
#include "common/stream/connection.h"
#include "common/util/error.h"

typedef struct listing {
    xh_sender_info *senders;
    uint32_t capacity;
    uint32_t count;
} listing;

static void add_sender(void *context, const xh_sender_info *info)
{
    listing *list = context;
    if (list->count < list->capacity)
        list->senders[list->count] = *info;
    list->count++;
}

xh_result xh_list_senders(xh_sender_info *senders, uint32_t capacity, uint32_t *count)
{
    if (count == NULL)
        return XH_FAIL_NULL("count");
    *count = 0;
    if (senders == NULL && capacity > 0)
        return XH_FAIL_NULL("senders");
    listing list = {senders, capacity, 0};
    const xh_result result = xh_visit_listeners(add_sender, &list);
    *count = list.count;
    return result;
}
