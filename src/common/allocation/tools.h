/* What profilers and graphics debuggers are told about allocations. The caller holds no pool's lock. */
#ifndef XH_COMMON_TOOLS_H
#define XH_COMMON_TOOLS_H

#include "common/pool/record.h"

/* Gives a name to the native objects that this record has to itself, if the allocator names them. */
void xh_name_native_objects(const xh_allocation *allocation, const char *name);

/* These call settings.on_allocation, if it is set. After a move, `old_place` is the record that has the old range. */
void xh_report_creation(const xh_allocation *allocation);
void xh_report_free(const xh_allocation *allocation);
void xh_report_move(const xh_allocation *allocation, const xh_allocation *old_place);

#endif
