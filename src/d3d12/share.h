/* Sharing on D3D12: through shared handles, or where the runtime is vkd3d on Linux, through Vulkan. */
#ifndef XH_D3D12_SHARE_H
#define XH_D3D12_SHARE_H

#include "common/share/handover.h"
#include "d3d12/describe.h"

extern const xh_share_backend xh_d3d12_sharing;
extern const xh_fence_backend xh_d3d12_fences;

/* share_facts.c */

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

/* share.c */

/* CreateSharedHandle for a resource or fence. */
xh_result xh_d3d12_create_handle(xh_allocator *allocator, uint64_t object, xh_os_handle *handle);

/* xh_d3d12_fail for OpenSharedHandle. */
xh_result xh_d3d12_fail_to_open(HRESULT result);

/* fence.c */

/* XH_ERROR_UNSUPPORTED on a runtime that has the calls but no shared handles, as Wine. */
xh_result xh_d3d12_probe_sharing(xh_allocator *allocator);

/* handover.c */

xh_result xh_d3d12_hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                             xh_ticket *ticket);

/* Records an item's transition to or from COMMON. */
xh_record_item xh_d3d12_record_item;

/* Whether any item has a transition to record. */
bool xh_d3d12_needs_transitions(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction);

/* share_vkd3d.c and bridge_windows.c */

/* The table for a device of vkd3d's; null for any other. */
const xh_share_backend *xh_vkd3d_sharing_of(xh_allocator *allocator);

#endif
