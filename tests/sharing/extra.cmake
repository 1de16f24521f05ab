# sharing_vulkan_manual runs the manual's own code for frames in flight.

if(TARGET sharing_vulkan_manual)
    set(page "${PROJECT_SOURCE_DIR}/docs/sharing.md")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
    file(READ "${page}" code)
    string(FIND "${code}" "/* Frames in flight." start)
    string(SUBSTRING "${code}" ${start} -1 code)
    string(FIND "${code}" "```" end)
    string(SUBSTRING "${code}" 0 ${end} code)
    file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/sharing_manual/frames_in_flight.inc" CONTENT "@code@" @ONLY)
    target_include_directories(sharing_vulkan_manual PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/sharing_manual")
endif()
