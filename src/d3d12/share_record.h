/* What both routes of sharing do: descriptions to records and back, and the placing of a shared resource. */
#ifndef XH_D3D12_SHARE_RECORD_H
#define XH_D3D12_SHARE_RECORD_H

#include "common/share/fence.h"
#include "d3d12/describe.h"

/* The format that stands for a typeless colour format in a record; unknown for any other. */
xh_format xh_d3d12_typed_twin(DXGI_FORMAT format);

/* Whether the device could create a started request. */
xh_result xh_d3d12_check_on_device(xh_allocator *allocator, const xh_request *request);

/* Checks that a request can be shared, and fills in record->d3d12 and record->castable. */
xh_result xh_d3d12_take_facts(xh_allocator *allocator, const xh_request *request, xh_share_record *record);

/* Starts a request for a record's buffer or texture, which may point to `native`. */
xh_result xh_d3d12_follow_record(const xh_share_record *record, xh_d3d12_resource_desc *native, xh_request *request);

/* Prepares and places a request whose `supply` is set, in a DEFAULT heap. */
xh_result xh_d3d12_place_shared(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                                xh_allocation **allocation);

/* Makes a resource that the runtime did not commit for us the order's own. Takes over the reference. */
void xh_d3d12_adopt(const xh_memory_order *order, ID3D12Resource *resource, xh_memory *memory);

#endif
