# Defines Volk::Volk, compiled here from the volk.c that both Debian and vcpkg install beside the header.

find_path(Volk_INCLUDE_DIR volk.c HINTS ENV VULKAN_SDK PATH_SUFFIXES volk include/volk)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Volk
    REQUIRED_VARS Volk_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Install libvulkan-volk-dev (apt) or volk (vcpkg).")

if(Volk_FOUND AND NOT TARGET Volk::Volk)
    add_library(xh_volk STATIC "${Volk_INCLUDE_DIR}/volk.c")
    add_library(Volk::Volk ALIAS xh_volk)
    # volk's pointers carry the names of the loader's functions, so other libraries must not see them.
    set_target_properties(xh_volk PROPERTIES C_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
    target_include_directories(xh_volk SYSTEM PUBLIC "${Volk_INCLUDE_DIR}")
    target_compile_definitions(xh_volk PUBLIC VK_NO_PROTOTYPES $<$<BOOL:${WIN32}>:VK_USE_PLATFORM_WIN32_KHR>)
    target_link_libraries(xh_volk PUBLIC VulkanHeaders::VulkanHeaders PRIVATE ${CMAKE_DL_LIBS})
endif()
