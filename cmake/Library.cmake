# The library itself: crossheap::crossheap.

if(XH_D3D12 AND NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(FATAL_ERROR "The D3D12 backend needs a 64-bit program. Set XH_D3D12=OFF to build for Vulkan alone.")
endif()

# On vkd3d, shared D3D12 textures are made by the Vulkan backend, so it is built in even when it was not asked for.
set(XH_ON_VKD3D OFF)
if(XH_D3D12 AND NOT WIN32 AND NOT XH_VKD3D_PROTON)
    set(XH_ON_VKD3D ON)
endif()

set(XH_DEPENDENCIES "")
if(XH_VULKAN OR XH_ON_VKD3D)
    list(APPEND XH_DEPENDENCIES VulkanHeaders)
endif()
if(XH_D3D12)
    list(APPEND XH_DEPENDENCIES DirectXHeaders)
endif()
if(XH_ON_VKD3D)
    list(APPEND XH_DEPENDENCIES Vkd3d)
endif()
foreach(dependency Threads ${XH_DEPENDENCIES})
    find_package(${dependency} REQUIRED)
endforeach()

function(xh_add_library target type)
    xh_glob_sources(sources "src/common/*")
    add_library(${target} ${type} ${sources})
    xh_configure_target(${target})
    target_include_directories(${target}
        PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
        PRIVATE "${PROJECT_SOURCE_DIR}/src")
    target_compile_definitions(${target} PRIVATE XH_BUILDING)
    # An engine that is itself a shared library can then link the static one.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(${target} PRIVATE Threads::Threads)
    if(type STREQUAL "SHARED")
        target_compile_definitions(${target} PUBLIC XH_SHARED)
    endif()

    if(XH_VULKAN OR XH_ON_VKD3D)
        xh_glob_sources(sources src/vulkan)
        target_sources(${target} PRIVATE ${sources})
        target_link_libraries(${target} PUBLIC VulkanHeaders::VulkanHeaders)
    endif()
    if(XH_D3D12)
        xh_glob_sources(sources src/d3d12)
        target_sources(${target} PRIVATE ${sources})
        target_link_libraries(${target} PUBLIC DirectXHeaders::DirectXHeaders PRIVATE ${CMAKE_DL_LIBS})
    endif()
    if(XH_VKD3D_PROTON)
        target_compile_definitions(${target} PUBLIC XH_VKD3D_PROTON)
    endif()
    if(XH_ON_VKD3D)
        target_link_libraries(${target} PUBLIC Vkd3d::Vkd3d)
    endif()
endfunction()

if(XH_SHARED)
    xh_add_library(crossheap SHARED)
    set_target_properties(crossheap PROPERTIES VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    # Windows has no soname, so there the DLL's own name keeps a program from loading another minor version.
    if(WIN32)
        set_target_properties(crossheap PROPERTIES
            RUNTIME_OUTPUT_NAME crossheap-${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    endif()
else()
    xh_add_library(crossheap STATIC)
endif()
add_library(crossheap::crossheap ALIAS crossheap)

# Tests reach symbols that a shared library hides, so they and the examples always link a static one.
if(XH_SHARED AND (XH_EXAMPLES OR XH_TESTS))
    xh_add_library(xh_static STATIC)
elseif(NOT XH_SHARED)
    add_library(xh_static ALIAS crossheap)
endif()
