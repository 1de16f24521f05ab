cmake_minimum_required(VERSION 3.25)
project(crossheap
    VERSION 0.2.0
    DESCRIPTION "GPU memory allocation and sharing for Vulkan and Direct3D 12"
    LANGUAGES C)

option(XH_VULKAN "Build the Vulkan backend" ON)
option(XH_D3D12 "Build the Direct3D 12 backend (on vkd3d outside Windows)" ON)
option(XH_VKD3D_PROTON "Outside Windows, build for vkd3d-proton's calling convention, not vkd3d's" OFF)
option(XH_SHARED "Build a shared library" ${BUILD_SHARED_LIBS})
option(XH_EXAMPLES "Build the examples and crossheap-check (needs volk and stb)" ${PROJECT_IS_TOP_LEVEL})
option(XH_TESTS "Build the tests (needs volk, stb and cmocka)" ${PROJECT_IS_TOP_LEVEL})
option(XH_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(XH_COVERAGE "Count the lines that run, for gcov" OFF)
set(XH_SANITIZE "" CACHE STRING "Sanitizers for gcc and clang, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake/modules")
include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Library.cmake)
if(XH_INSTALL)
    include(cmake/Install.cmake)
endif()

if(XH_EXAMPLES OR XH_TESTS)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(tools/crossheap-check)
endif()
if(XH_TESTS)
    add_subdirectory(tests)
endif()
