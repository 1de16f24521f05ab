#include "common/device/request.h"

#include "common/device/device.h"

const xh_request xh_blank_request = {0};

xh_result xh_prepare(xh_allocator *allocator, xh_request *request)
{
    return request->kind != XH_KIND_MEMORY ? allocator->backend->prepare(allocator, request) : XH_OK;
}

void xh_abandon(xh_allocator *allocator, xh_request *request)
{
    if (request->kind != XH_KIND_MEMORY && request->resource != 0)
        allocator->backend->destroy_resource(allocator, request->kind, request->resource);
    request->resource = 0;
}
