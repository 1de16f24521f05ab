# <crossheap/vma.h>. The programs that use only VMA's own calls are built twice, and must pass on VMA itself too.

if(NOT XH_VULKAN)
    return()
endif()

function(xh_add_vma_test name)
    add_test(NAME vma.${name} COMMAND ${ARGN})
    set_tests_properties(vma.${name} PROPERTIES LABELS vma TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

find_path(XH_VMA_DIR vk_mem_alloc.h PATH_SUFFIXES vma NO_CMAKE_FIND_ROOT_PATH
    HINTS "${PROJECT_SOURCE_DIR}/build/vma/usr/include" "${PROJECT_SOURCE_DIR}/build/vma/include")
if(NOT XH_VMA_DIR)
    xh_add_vma_test(needs_vk_mem_alloc_h_which_tools_test_installs "${CMAKE_COMMAND}" -E false)
    return()
endif()

# A copy, since a cross compiler must not see the rest of that folder.
configure_file("${XH_VMA_DIR}/vk_mem_alloc.h" include/vk_mem_alloc.h COPYONLY)
add_library(xh_vma_support STATIC fixture.c)
target_include_directories(xh_vma_support SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include")
target_link_libraries(xh_vma_support PUBLIC xh_test_sim)
xh_configure_target(xh_vma_support)

function(xh_add_vma_program name)
    add_executable(vma_${name} ${ARGN})
    target_link_libraries(vma_${name} PRIVATE xh_vma_support)
    xh_configure_target(vma_${name})
endfunction()

add_library(xh_vma_layer OBJECT layer.c)
target_link_libraries(xh_vma_layer PRIVATE xh_vma_support)
xh_configure_target(xh_vma_layer)

foreach(name behaviour beyond)
    xh_add_vma_program(${name} ${name}.c $<TARGET_OBJECTS:xh_vma_layer>)
    xh_add_vma_test(${name} vma_${name})
endforeach()
xh_add_vma_program(macros macros.c)
xh_add_vma_test(macros vma_macros)
if(WIN32)
    xh_add_vma_program(handles handles_windows.c)
    xh_add_vma_test(handles vma_handles)
endif()

# The program in C++ takes the address of each function that this vk_mem_alloc.h declares.
enable_language(CXX)
file(STRINGS "${XH_VMA_DIR}/vk_mem_alloc.h" declared REGEX "^VMA_CALL_PRE .* VMA_CALL_POST vma")
string(REGEX MATCHALL "vma[A-Z][A-Za-z0-9]*" declared "${declared}")
list(REMOVE_DUPLICATES declared)
list(FILTER declared EXCLUDE REGEX Win32)
list(TRANSFORM declared REPLACE ".+" "DECLARED(\\0)")
list(JOIN declared "\n" declared)
file(CONFIGURE OUTPUT include/vma_declared.inc CONTENT "${declared}")
xh_add_vma_program(with_volk with_volk.cpp)
set_target_properties(vma_with_volk PROPERTIES CXX_STANDARD 14)
xh_add_vma_test(with_volk vma_with_volk)

# Debian's MinGW lacks the std::mutex that VMA needs.
if(MINGW)
    return()
endif()
add_library(xh_vma_peer OBJECT peer.cpp)
target_link_libraries(xh_vma_peer PRIVATE xh_vma_support)
set_target_properties(xh_vma_peer PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
if(NOT MSVC)
    target_compile_options(xh_vma_peer PRIVATE -O1 -g0 -fno-sanitize=all)
endif()
xh_add_vma_program(behaviour_of_vma behaviour.c $<TARGET_OBJECTS:xh_vma_peer>)
xh_add_vma_test(behaviour_of_vma vma_behaviour_of_vma)

xh_add_vma_program(differential differential.c $<TARGET_OBJECTS:xh_vma_layer>)
xh_add_vma_program(differential_of_vma differential.c $<TARGET_OBJECTS:xh_vma_peer>)
xh_add_vma_test(differential_of_vma vma_differential_of_vma record trace.txt)
xh_add_vma_test(differential vma_differential compare trace.txt)
set_tests_properties(vma.differential_of_vma PROPERTIES FIXTURES_SETUP vma_trace)
set_tests_properties(vma.differential PROPERTIES FIXTURES_REQUIRED vma_trace)
