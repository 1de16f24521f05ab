# Each LABEL/NAME.c is one cmocka program: the target LABEL_NAME and the test LABEL.NAME.

find_package(Cmocka REQUIRED)

add_library(xh_test_platform INTERFACE)
target_include_directories(xh_test_platform INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(xh_test_platform INTERFACE xh_example_support Cmocka::Cmocka)
xh_add_helper(xh_test_support support xh_test_platform)

# SwiftShader is the tests' second adapter. Linux distributions have it only as a part of Chromium.
if(NOT WIN32 AND NOT CMAKE_CROSSCOMPILING)
    find_file(XH_SWIFTSHADER vk_swiftshader_icd.json DOC "SwiftShader's manifest; empty to do without it"
        PATHS /usr/lib/chromium /usr/lib64/chromium-browser /snap/chromium/current/usr/lib/chromium-browser
            /opt/google/chrome)
endif()
set_property(SOURCE support/fixture_vulkan.c PROPERTY COMPILE_DEFINITIONS XH_SWIFTSHADER="${XH_SWIFTSHADER}")

# VMA is the benchmark's peer, and the reference for <crossheap/vma.h>.
find_path(XH_VMA_DIR vk_mem_alloc.h PATH_SUFFIXES vma NO_CMAKE_FIND_ROOT_PATH DOC "The folder of vk_mem_alloc.h"
    HINTS "${PROJECT_SOURCE_DIR}/build/vma/usr/include" "${PROJECT_SOURCE_DIR}/build/vma/include")
if(XH_VMA_DIR)
    # A copy, since a cross compiler must not see the rest of that folder.
    configure_file("${XH_VMA_DIR}/vk_mem_alloc.h" vma_header/vk_mem_alloc.h COPYONLY)
    add_library(xh_vma_header INTERFACE)
    target_include_directories(xh_vma_header SYSTEM INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/vma_header")
endif()

xh_add_helper(xh_test_sim sim xh_test_support)

function(xh_add_test label source)
    cmake_path(GET source STEM name)
    add_executable(${label}_${name} "${source}")
    target_link_libraries(${label}_${name} PRIVATE xh_${label}_support)
    xh_configure_target(${label}_${name})
    add_test(NAME ${label}.${name} COMMAND ${label}_${name})
    set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

foreach(label unit conformance simulated sharing stream upload defrag faults)
    xh_add_helper(xh_${label}_support ${label}/support xh_test_sim)
    xh_glob_programs(programs ${label})
    foreach(program IN LISTS programs)
        xh_add_test(${label} "${program}")
    endforeach()
endforeach()

xh_add_own_folders()
