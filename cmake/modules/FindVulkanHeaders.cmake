# Defines Vulkan::Headers. Unlike CMake's FindVulkan, it does not ask for the loader library.

if(TARGET Vulkan::Headers)
    set(VulkanHeaders_FOUND TRUE)
    return()
endif()

find_path(VulkanHeaders_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(VulkanHeaders
    REQUIRED_VARS VulkanHeaders_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Install libvulkan-dev (apt) or vulkan-headers (vcpkg).")

if(VulkanHeaders_FOUND)
    add_library(Vulkan::Headers INTERFACE IMPORTED)
    target_include_directories(Vulkan::Headers INTERFACE "${VulkanHeaders_INCLUDE_DIR}")
endif()
