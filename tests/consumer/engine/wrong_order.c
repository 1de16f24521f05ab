/* Must not compile where the runtime has another calling convention than DirectX-Headers declare. */
#include <wsl/winadapter.h>
#ifdef ENGINE_INCLUDES_D3D12
#include <directx/d3d12.h>
#endif

#ifndef __clang_analyzer__
#include <crossheap/d3d12.h>
#endif
