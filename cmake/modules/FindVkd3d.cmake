# Defines Vkd3d::Vkd3d, Wine's implementation of Direct3D 12 on Vulkan.

find_path(Vkd3d_INCLUDE_DIR vkd3d.h PATH_SUFFIXES vkd3d)
find_library(Vkd3d_LIBRARY vkd3d)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Vkd3d
    REQUIRED_VARS Vkd3d_LIBRARY Vkd3d_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Install libvkd3d-dev (apt), or set XH_D3D12=OFF.")

if(Vkd3d_FOUND AND NOT TARGET Vkd3d::Vkd3d)
    add_library(Vkd3d::Vkd3d UNKNOWN IMPORTED)
    set_target_properties(Vkd3d::Vkd3d PROPERTIES IMPORTED_LOCATION "${Vkd3d_LIBRARY}")
    target_include_directories(Vkd3d::Vkd3d INTERFACE "${Vkd3d_INCLUDE_DIR}")
endif()
