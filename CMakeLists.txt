cmake_minimum_required(VERSION 3.25)
project(crossheap
    VERSION 0.1.0
    DESCRIPTION "GPU memory allocation and sharing for Vulkan and Direct3D 12"
    LANGUAGES C)

option(XH_VULKAN "Build the Vulkan backend" ON)
option(XH_D3D12 "Build the Direct3D 12 backend (on vkd3d outside Windows)" ON)
option(XH_SHARED "Build a shared library" ${BUILD_SHARED_LIBS})
option(XH_EXAMPLES "Build the examples (needs volk and stb)" ${PROJECT_IS_TOP_LEVEL})
option(XH_TESTS "Build the tests (needs volk, stb and cmocka)" ${PROJECT_IS_TOP_LEVEL})
option(XH_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(XH_COVERAGE "Count the lines that run, for gcov" OFF)
set(XH_SANITIZE "" CACHE STRING "Sanitizers for gcc and clang, such as address,undefined")

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake/modules")
include(GNUInstallDirs)
include(cmake/Targets.cmake)

# Bring-up: a backend without sources counts as switched off.
foreach(backend VULKAN D3D12)
    string(TOLOWER ${backend} folder)
    xh_glob_sources(sources src/${folder})
    if(NOT sources)
        set(XH_${backend} OFF)
    endif()
endforeach()

include(cmake/Library.cmake)
if(XH_INSTALL)
    include(cmake/Install.cmake)
endif()

if(XH_EXAMPLES OR XH_TESTS)
    enable_testing()
    add_subdirectory(examples)
endif()
if(XH_TESTS)
    add_subdirectory(tests)
endif()
