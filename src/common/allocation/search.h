/* Finding or creating memory for a plan. */
#ifndef XH_COMMON_SEARCH_H
#define XH_COMMON_SEARCH_H

#include "common/allocation/plan.h"

/* Gives a counted range, with its size and alignment recorded. `*is_in_new_block` tells that its block was created for
 * it. */
xh_result xh_find_memory(xh_allocator *allocator, xh_request *request, const xh_plan *plan, xh_allocation **allocation,
                         bool *is_in_new_block);

/* The same for bare memory that nobody needs yet. It asks the best type once, within the budget, and makes no room. */
xh_result xh_find_spare_memory(xh_allocator *allocator, const xh_plan *plan, xh_allocation **allocation);

/* Sets the message for a plan that no memory type could serve, and gives `result`. */
xh_result xh_explain_shortage(const xh_allocator *allocator, const xh_plan *plan, uint64_t size, xh_result result,
                              const char *reason);

#endif
