# Defines Microsoft::DirectX-Headers. Debian ships the headers without their CMake package.

if(TARGET Microsoft::DirectX-Headers)
    set(DirectXHeaders_FOUND TRUE)
    return()
endif()

find_path(DirectXHeaders_INCLUDE_DIR directx/d3d12.h)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(DirectXHeaders
    REQUIRED_VARS DirectXHeaders_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Install directx-headers-dev (apt) or directx-headers (vcpkg).")

if(DirectXHeaders_FOUND)
    add_library(Microsoft::DirectX-Headers INTERFACE IMPORTED)
    target_include_directories(Microsoft::DirectX-Headers INTERFACE "${DirectXHeaders_INCLUDE_DIR}")
    if(NOT WIN32)
        target_include_directories(Microsoft::DirectX-Headers INTERFACE "${DirectXHeaders_INCLUDE_DIR}/wsl/stubs")
    endif()
endif()
