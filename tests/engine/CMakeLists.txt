# What fits the library into an engine: native names, events for profilers, versions and the C++ headers.

add_library(xh_engine_support INTERFACE)
target_link_libraries(xh_engine_support INTERFACE xh_defrag_support)
xh_glob_programs(programs "${CMAKE_CURRENT_SOURCE_DIR}")
foreach(program IN LISTS programs)
    xh_add_test(engine "${program}")
endforeach()

if(XH_VULKAN AND XH_D3D12)
    enable_language(CXX)
    xh_add_test(engine cpp.cpp)
    set_target_properties(engine_cpp PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
endif()

# The soname and the package take their version from the project, and the library's check takes it from base.h.
file(READ "${PROJECT_SOURCE_DIR}/include/crossheap/base.h" header)
string(REGEX MATCH "MAJOR ([0-9]+)[^0-9]+MINOR ([0-9]+)[^0-9]+PATCH ([0-9]+)" numbers "${header}")
set(header_version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3})
file(READ "${PROJECT_SOURCE_DIR}/ports/crossheap/vcpkg.json" port)
string(JSON port_version GET "${port}" version)
if(NOT header_version STREQUAL PROJECT_VERSION OR NOT port_version STREQUAL PROJECT_VERSION)
    message(SEND_ERROR "The project is ${PROJECT_VERSION}, base.h ${header_version} and the vcpkg port ${port_version}.")
endif()
