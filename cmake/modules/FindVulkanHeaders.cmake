# Defines VulkanHeaders::VulkanHeaders. Unlike CMake's FindVulkan, it does not ask for the loader library.
# Vulkan::Headers is used if it exists, and never defined here, as it belongs to another package's set of targets.

if(TARGET Vulkan::Headers)
    set(VulkanHeaders_FOUND TRUE)
else()
    find_path(VulkanHeaders_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
    include(FindPackageHandleStandardArgs)
    find_package_handle_standard_args(VulkanHeaders
        REQUIRED_VARS VulkanHeaders_INCLUDE_DIR
        REASON_FAILURE_MESSAGE "Install libvulkan-dev (apt) or vulkan-headers (vcpkg).")
endif()

if(VulkanHeaders_FOUND AND NOT TARGET VulkanHeaders::VulkanHeaders)
    add_library(VulkanHeaders::VulkanHeaders INTERFACE IMPORTED)
    if(TARGET Vulkan::Headers)
        target_link_libraries(VulkanHeaders::VulkanHeaders INTERFACE Vulkan::Headers)
    else()
        target_include_directories(VulkanHeaders::VulkanHeaders INTERFACE "${VulkanHeaders_INCLUDE_DIR}")
    endif()
endif()
