#include "d3d12/describe.h"

#include "common/defrag/defrag_remake.h"

xh_result xh_d3d12_remake_resource(xh_move *move, const xh_d3d12_resource_desc *resource)
{
    xh_request request;
    return xh_remake_natively(move, XH_API_D3D12, xh_d3d12_describe(resource, &request), &request);
}
