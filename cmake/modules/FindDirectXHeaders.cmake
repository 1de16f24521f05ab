# Defines DirectXHeaders::DirectXHeaders. Debian ships the headers without their CMake package. That package's own
# target is used if it exists, and never defined here: the package refuses to load once a part of its targets exists.

if(TARGET Microsoft::DirectX-Headers)
    set(DirectXHeaders_FOUND TRUE)
else()
    find_path(DirectXHeaders_INCLUDE_DIR directx/d3d12.h)
    include(FindPackageHandleStandardArgs)
    find_package_handle_standard_args(DirectXHeaders
        REQUIRED_VARS DirectXHeaders_INCLUDE_DIR
        REASON_FAILURE_MESSAGE "Install directx-headers-dev (apt) or directx-headers (vcpkg).")
endif()

if(DirectXHeaders_FOUND AND NOT TARGET DirectXHeaders::DirectXHeaders)
    add_library(DirectXHeaders::DirectXHeaders INTERFACE IMPORTED)
    if(TARGET Microsoft::DirectX-Headers)
        target_link_libraries(DirectXHeaders::DirectXHeaders INTERFACE Microsoft::DirectX-Headers)
    else()
        target_include_directories(DirectXHeaders::DirectXHeaders INTERFACE "${DirectXHeaders_INCLUDE_DIR}")
        if(NOT WIN32)
            target_include_directories(DirectXHeaders::DirectXHeaders INTERFACE
                "${DirectXHeaders_INCLUDE_DIR}/wsl/stubs")
        endif()
    endif()
endif()
