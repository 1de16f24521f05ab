/* From an HRESULT to an xh_result. */
#ifndef XH_D3D12_RESULT_H
#define XH_D3D12_RESULT_H

#include "d3d12/com.h"

/* Sets the message for a failed call, and gives the matching result, which is never XH_OK. E_OUTOFMEMORY counts as the
 * device's memory. */
xh_result xh_d3d12_fail(HRESULT result, const char *call);

static inline xh_result xh_d3d12_check(HRESULT result, const char *call)
{
    return SUCCEEDED(result) ? XH_OK : xh_d3d12_fail(result, call);
}

#endif
