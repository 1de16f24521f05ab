# Projects outside this tree that use crossheap in each way that it offers, and the code in the manual.

# An instrumented library needs its own flags to link, and these tests add nothing to what it finds.
# The engine is written for vkd3d.
if(XH_SANITIZE OR XH_COVERAGE OR XH_VKD3D_PROTON)
    return()
endif()

# add_consumer(NAME FROM LANGUAGE BACKENDS SHARED): see consume.cmake.
function(add_consumer name from language backends shared)
    add_test(NAME consumer.${name} COMMAND "${CMAKE_COMMAND}"
        -DFROM=${from} -DLANGUAGE=${language} -DBACKENDS=${backends} -DSHARED=${shared}
        "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}" -DCONFIG=$<CONFIG>
        "-DGENERATOR=${CMAKE_GENERATOR}" "-DSETTINGS=${CMAKE_CURRENT_BINARY_DIR}/settings.cmake"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake")
    set_tests_properties(consumer.${name} PROPERTIES LABELS consumer TIMEOUT 900)
endfunction()

# The consumers get this build's compiler and dependencies.
set(settings "")
set(variables CMAKE_TOOLCHAIN_FILE CMAKE_C_COMPILER VCPKG_INSTALLED_DIR Volk_INCLUDE_DIR)
if(NOT MINGW OR NOT CMAKE_CROSSCOMPILING) # there the toolchain file must find them, as it must for a user
    list(APPEND variables VulkanHeaders_INCLUDE_DIR DirectXHeaders_INCLUDE_DIR)
endif()
foreach(variable IN LISTS variables)
    if(${variable})
        string(APPEND settings "set(${variable} [[${${variable}}]] CACHE STRING \"\")\n")
    endif()
endforeach()
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/settings.cmake" "${settings}set(VCPKG_MANIFEST_MODE OFF CACHE BOOL \"\")\n")

if(XH_VULKAN AND XH_D3D12 AND XH_INSTALL)
    add_consumer(find_package_c install C both ${XH_SHARED})
    add_consumer(cpack_shared_cpp archive CXX both ON)
    if(NOT WIN32)
        add_consumer(pkg_config_c pkg-config C both ${XH_SHARED})
    endif()
endif()
if(XH_VULKAN AND NOT CMAKE_CROSSCOMPILING)
    add_consumer(subdirectory_vulkan_cpp subdirectory CXX vulkan OFF)
endif()
if(XH_D3D12 AND NOT CMAKE_CROSSCOMPILING)
    add_consumer(fetch_content_d3d12_shared_c git C d3d12 ON)
endif()

if(XH_VULKAN AND XH_D3D12 AND NOT WIN32)
    include(manual.cmake)
endif()
