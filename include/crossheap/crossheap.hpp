/* crossheap for C++11 and later, with no exceptions and nothing more to link. An allocator comes from
 * <crossheap/vulkan.hpp> or <crossheap/d3d12.hpp>.
 *
 * xh::NAME is xh_NAME, with the same defaults, errors and threading, and two differences:
 * - It takes descriptions by reference. Write {} for all defaults.
 * - What it creates goes into an owning handle. On success, the handle then destroys what it held; after a failure it
 *   still holds that.
 * For all other calls use the C function, which takes a handle as it is. */
#ifndef CROSSHEAP_CROSSHEAP_HPP
#define CROSSHEAP_CROSSHEAP_HPP

#include "cpp/handles.hpp"

namespace xh
{

/* Allocating. */

inline xh_result create_buffer(xh_allocator *allocator, const xh_buffer_desc &buffer, const xh_allocation_desc &desc,
                               unique_allocation &allocation)
{
    return xh_create_buffer(allocator, &buffer, &desc, detail::out(allocation));
}

inline xh_result create_texture(xh_allocator *allocator, const xh_texture_desc &texture, const xh_allocation_desc &desc,
                                unique_allocation &allocation)
{
    return xh_create_texture(allocator, &texture, &desc, detail::out(allocation));
}

inline xh_result allocate(xh_allocator *allocator, const xh_requirements &requirements, const xh_allocation_desc &desc,
                          unique_allocation &allocation)
{
    return xh_allocate(allocator, &requirements, &desc, detail::out(allocation));
}

inline xh_result alias_buffer(xh_allocation *memory, uint64_t offset, const xh_buffer_desc &buffer,
                              unique_allocation &alias)
{
    return xh_alias_buffer(memory, offset, &buffer, detail::out(alias));
}

inline xh_result alias_texture(xh_allocation *memory, uint64_t offset, const xh_texture_desc &texture,
                               unique_allocation &alias)
{
    return xh_alias_texture(memory, offset, &texture, detail::out(alias));
}

inline xh_result get_buffer_requirements(xh_allocator *allocator, const xh_buffer_desc &buffer,
                                         xh_requirements &requirements)
{
    return xh_get_buffer_requirements(allocator, &buffer, &requirements);
}

inline xh_result get_texture_requirements(xh_allocator *allocator, const xh_texture_desc &texture,
                                          xh_requirements &requirements)
{
    return xh_get_texture_requirements(allocator, &texture, &requirements);
}

inline xh_result choose_buffer_memory(xh_allocator *allocator, const xh_buffer_desc &buffer,
                                      const xh_allocation_desc &desc, xh_memory_choice &choice)
{
    return xh_choose_buffer_memory(allocator, &buffer, &desc, &choice);
}

inline xh_result choose_texture_memory(xh_allocator *allocator, const xh_texture_desc &texture,
                                       const xh_allocation_desc &desc, xh_memory_choice &choice)
{
    return xh_choose_texture_memory(allocator, &texture, &desc, &choice);
}

inline xh_result choose_memory(xh_allocator *allocator, const xh_requirements &requirements,
                               const xh_allocation_desc &desc, xh_memory_choice &choice)
{
    return xh_choose_memory(allocator, &requirements, &desc, &choice);
}

inline xh_result create_pool(xh_allocator *allocator, const xh_pool_desc &desc, unique_pool &pool)
{
    return xh_create_pool(allocator, &desc, detail::out(pool));
}

inline xh_result reserve(xh_allocator *allocator, const xh_requirements &room, const xh_allocation_desc &desc)
{
    return xh_reserve(allocator, &room, &desc);
}

inline xh_result begin_defrag(xh_allocator *allocator, const xh_defrag_desc &desc, unique_defrag &defrag)
{
    return xh_begin_defrag(allocator, &desc, detail::out(defrag));
}

inline xh_result create_virtual(const xh_virtual_desc &desc, unique_virtual &space)
{
    return xh_create_virtual(&desc, detail::out(space));
}

inline xh_result virtual_allocate(xh_virtual *space, const xh_virtual_request &request, unique_virtual_range &range,
                                  uint64_t *offset = nullptr)
{
    xh_virtual_range *created = nullptr;
    const xh_result result = xh_virtual_allocate(space, &request, &created, offset);
    if (result == XH_OK)
        range = unique_virtual_range(space, created);
    return result;
}

/* These two leave the handle empty, unless they fail. */

inline xh_result free_after(xh_ticket ticket, unique_allocation &allocation)
{
    return detail::release_if_ok(xh_free_after(ticket, allocation.get()), allocation);
}

inline xh_result free_after_frame(xh_frame_ring *ring, unique_allocation &allocation)
{
    return detail::release_if_ok(xh_free_after_frame(ring, allocation.get()), allocation);
}

/* Transfers. */

inline xh_result create_uploader(const xh_uploader_desc &desc, unique_uploader &uploader)
{
    return xh_create_uploader(&desc, detail::out(uploader));
}

inline xh_result create_frame_ring(const xh_frame_ring_desc &desc, unique_frame_ring &ring)
{
    return xh_create_frame_ring(&desc, detail::out(ring));
}

inline xh_result upload_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer &transfer,
                               const void *data, size_t size)
{
    return xh_upload_buffer(uploader, buffer, &transfer, data, size);
}

inline xh_result upload_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer &transfer,
                                const void *data, size_t size)
{
    return xh_upload_texture(uploader, texture, &transfer, data, size);
}

inline xh_result read_back_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer &transfer,
                                  void *data, size_t size)
{
    return xh_read_back_buffer(uploader, buffer, &transfer, data, size);
}

inline xh_result read_back_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer &transfer,
                                   void *data, size_t size)
{
    return xh_read_back_texture(uploader, texture, &transfer, data, size);
}

inline xh_result stage_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer &transfer,
                              size_t size, unique_staging &staging)
{
    return xh_stage_buffer(uploader, buffer, &transfer, size, detail::out(staging));
}

inline xh_result stage_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer &transfer,
                               unique_staging &staging)
{
    return xh_stage_texture(uploader, texture, &transfer, detail::out(staging));
}

inline xh_result capture_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer &transfer,
                                size_t size, unique_capture &capture)
{
    return xh_capture_buffer(uploader, buffer, &transfer, size, detail::out(capture));
}

inline xh_result capture_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer &transfer,
                                 unique_capture &capture)
{
    return xh_capture_texture(uploader, texture, &transfer, detail::out(capture));
}

inline xh_result copy_buffer(xh_uploader *uploader, xh_allocation *destination, const xh_buffer_transfer &to,
                             xh_allocation *source, const xh_buffer_transfer &from, uint64_t size)
{
    return xh_copy_buffer(uploader, destination, &to, source, &from, size);
}

inline xh_result copy_texture(xh_uploader *uploader, xh_allocation *destination, const xh_texture_transfer &to,
                              xh_allocation *source, const xh_texture_transfer &from)
{
    return xh_copy_texture(uploader, destination, &to, source, &from);
}

/* Streams. */

inline xh_result open_sender(xh_queue *queue, const xh_sender_desc &desc, unique_sender &sender)
{
    return xh_open_sender(queue, &desc, detail::out(sender));
}

inline xh_result open_receiver(xh_queue *queue, const xh_receiver_desc &desc, unique_receiver &receiver)
{
    return xh_open_receiver(queue, &desc, detail::out(receiver));
}

inline xh_result send_copy(xh_sender *sender, const xh_stream_frame &frame)
{
    return xh_send_copy(sender, &frame);
}

/* For a frame of one texture. */
inline xh_result begin_send(xh_sender *sender, const xh_texture_desc &texture, xh_stream_frame &frame)
{
    return xh_begin_send(sender, &texture, 1, &frame);
}

inline xh_result end_send(xh_sender *sender, xh_stream_frame &frame)
{
    return xh_end_send(sender, &frame);
}

inline xh_result begin_receive(xh_receiver *receiver, uint64_t timeout_ns, xh_stream_frame &frame)
{
    return xh_begin_receive(receiver, timeout_ns, &frame);
}

inline xh_result end_receive(xh_receiver *receiver, xh_stream_frame &frame)
{
    return xh_end_receive(receiver, &frame);
}

/* Sharing. `export` is a keyword, so the first two have longer names. */

inline xh_result export_allocation(xh_allocation *allocation, unique_record &record)
{
    return xh_export(allocation, detail::out(record));
}

inline xh_result import_allocation(xh_allocator *allocator, const xh_share_record &record,
                                   const xh_allocation_desc &desc, unique_allocation &allocation)
{
    return xh_import(allocator, &record, &desc, detail::out(allocation));
}

inline xh_result share(xh_allocation *allocation, xh_allocator *importer, unique_allocation &view)
{
    return xh_share(allocation, importer, detail::out(view));
}

inline xh_result create_texture_pair(xh_allocator *first, xh_allocator *second, const xh_texture_desc &texture,
                                     const xh_allocation_desc &desc, unique_allocation &in_first,
                                     unique_allocation &in_second)
{
    return xh_create_texture_pair(first, second, &texture, &desc, detail::out(in_first), detail::out(in_second));
}

inline xh_result send_record(const xh_channel &channel, const xh_share_record &record)
{
    return xh_send_record(&channel, &record);
}

inline xh_result receive_record(const xh_channel &channel, unique_record &record)
{
    return xh_receive_record(&channel, detail::out(record));
}

inline xh_result create_fence(xh_allocator *allocator, const xh_fence_desc &desc, unique_fence &fence)
{
    return xh_create_fence(allocator, &desc, detail::out(fence));
}

inline xh_result create_fence_pair(xh_allocator *first, xh_allocator *second, const xh_fence_desc &desc,
                                   unique_fence &in_first, unique_fence &in_second)
{
    return xh_create_fence_pair(first, second, &desc, detail::out(in_first), detail::out(in_second));
}

inline xh_result export_fence(xh_fence *fence, unique_record &record)
{
    return xh_export_fence(fence, detail::out(record));
}

inline xh_result import_fence(xh_allocator *allocator, const xh_share_record &record, unique_fence &fence)
{
    return xh_import_fence(allocator, &record, detail::out(fence));
}

inline xh_result release(xh_queue *queue, const xh_handover_desc &handover)
{
    return xh_release(queue, &handover);
}

inline xh_result acquire(xh_queue *queue, const xh_handover_desc &handover)
{
    return xh_acquire(queue, &handover);
}

/* Dumps. */

inline xh_result dump(xh_allocator *allocator, xh_dump_detail detail, unique_dump &json)
{
    return xh_dump(allocator, detail, detail::out(json));
}

inline xh_result virtual_dump(xh_virtual *space, xh_dump_detail detail, unique_dump &json)
{
    return xh_virtual_dump(space, detail, detail::out(json));
}

} // namespace xh

#endif
