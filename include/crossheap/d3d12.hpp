/* The calls of d3d12.h that create something, for C++. crossheap.hpp has the rules. */
#ifndef CROSSHEAP_D3D12_HPP
#define CROSSHEAP_D3D12_HPP

#include "crossheap.hpp"
#include "d3d12.h"

namespace xh
{

/* `device` suits the address of a ComPtr. */
inline xh_result d3d12_create_device(const xh_d3d12_device_desc &desc, ID3D12Device **device)
{
    return xh_d3d12_create_device(&desc, device);
}

inline xh_result d3d12_create_allocator(const xh_d3d12_allocator_desc &desc, unique_allocator &allocator)
{
    return xh_d3d12_create_allocator(&desc, detail::out(allocator));
}

inline xh_result d3d12_create_queue(xh_allocator *allocator, const xh_d3d12_queue_desc &desc, unique_queue &queue)
{
    return xh_d3d12_create_queue(allocator, &desc, detail::out(queue));
}

inline xh_result d3d12_create_resource(xh_allocator *allocator, const xh_d3d12_resource_desc &resource,
                                       const xh_allocation_desc &desc, unique_allocation &allocation)
{
    return xh_d3d12_create_resource(allocator, &resource, &desc, detail::out(allocation));
}

inline xh_result d3d12_wrap_resource(xh_allocator *allocator, ID3D12Resource *resource, const char *name,
                                     unique_allocation &allocation)
{
    return xh_d3d12_wrap_resource(allocator, resource, name, detail::out(allocation));
}

inline xh_result d3d12_create_pool(xh_allocator *allocator, const xh_pool_desc &desc, const xh_d3d12_pool_desc &native,
                                   unique_pool &pool)
{
    return xh_d3d12_create_pool(allocator, &desc, &native, detail::out(pool));
}

} // namespace xh

#endif
