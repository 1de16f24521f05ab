# How every target of this project finds its sources and is compiled.

# Sets `result` to the C files of `folder` that suit this platform, as told by the end of their names.
function(xh_glob_sources result folder)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.c")
    if(WIN32)
        list(FILTER sources EXCLUDE REGEX "_(posix|vkd3d)\\.c$")
    else()
        list(FILTER sources EXCLUDE REGEX "_windows\\.c$")
    endif()
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The same for tests and examples, which are also left out when their name holds a backend that is off.
function(xh_glob_programs result folder)
    xh_glob_sources(sources "${folder}")
    if(NOT XH_VULKAN)
        list(FILTER sources EXCLUDE REGEX "vulkan[^/]*$")
    endif()
    if(NOT XH_D3D12)
        list(FILTER sources EXCLUDE REGEX "(d3d12|vkd3d)[^/]*$")
    endif()
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(xh_set_warnings target)
    if(MSVC)
        # C4200 and C4201: flexible array members and anonymous unions are standard C11.
        target_compile_options(${target} PRIVATE /W4 /utf-8 /wd4200 /wd4201)
    else()
        set(c_only -Wstrict-prototypes -Wmissing-prototypes -Wvla)
        target_compile_options(${target} PRIVATE
            -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Wformat=2 -Wpointer-arith -Wwrite-strings
            -Wno-missing-field-initializers "$<$<COMPILE_LANGUAGE:C>:${c_only}>")
    endif()
endfunction()

function(xh_configure_target target)
    set_target_properties(${target} PROPERTIES
        C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden)
    target_compile_definitions(${target} PRIVATE XH_VULKAN=$<BOOL:${XH_VULKAN}> XH_D3D12=$<BOOL:${XH_D3D12}>)
    if(WIN32)
        target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)
    else()
        target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE=>)
    endif()
    xh_set_warnings(${target})
endfunction()

# A static library of the sources in `folder`. The remaining arguments are linked to it and to its users.
function(xh_add_helper target folder)
    xh_glob_programs(sources "${folder}")
    if(sources)
        add_library(${target} STATIC ${sources})
        target_link_libraries(${target} PUBLIC ${ARGN})
        xh_configure_target(${target})
    else()
        add_library(${target} INTERFACE)
        target_link_libraries(${target} INTERFACE ${ARGN})
    endif()
endfunction()

# Adds each folder here that has a CMakeLists.txt, and includes each extra.cmake.
macro(xh_add_own_folders)
    file(GLOB own_lists CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(own_list IN LISTS own_lists)
        cmake_path(GET own_list PARENT_PATH own_folder)
        add_subdirectory("${own_folder}")
    endforeach()
    file(GLOB extras CONFIGURE_DEPENDS */extra.cmake)
    foreach(extra IN LISTS extras)
        include("${extra}")
    endforeach()
endmacro()

if(XH_SANITIZE)
    add_compile_options(-fsanitize=${XH_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${XH_SANITIZE})
endif()
if(XH_COVERAGE)
    add_compile_options(--coverage -fprofile-update=atomic)
    add_link_options(--coverage)
endif()
