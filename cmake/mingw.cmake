# Cross-compiles for 64-bit Windows with MinGW-w64: crossheap itself, or a project that uses it.
#     cmake -B build/windows --toolchain PATH/TO/mingw.cmake
# Packages for Windows are looked for in CMAKE_PREFIX_PATH and CMAKE_FIND_ROOT_PATH, and then among MinGW's own.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -static)
if(NOT CMAKE_CROSSCOMPILING_EMULATOR AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/run-under-wine")
    set(CMAKE_CROSSCOMPILING_EMULATOR "${CMAKE_CURRENT_LIST_DIR}/run-under-wine")
endif()

# These headers of the host suit any target. MinGW must not see the rest of their folder, so it gets links to them.
set(xh_portable_headers "${CMAKE_BINARY_DIR}/portable-headers")
file(MAKE_DIRECTORY "${xh_portable_headers}/include")
foreach(xh_name vulkan vk_video directx volk.h volk.c stb)
    if(EXISTS "/usr/include/${xh_name}")
        file(CREATE_LINK "/usr/include/${xh_name}" "${xh_portable_headers}/include/${xh_name}" SYMBOLIC)
    endif()
endforeach()

list(APPEND CMAKE_FIND_ROOT_PATH ${CMAKE_PREFIX_PATH} "${xh_portable_headers}" /usr/x86_64-w64-mingw32)
list(REMOVE_DUPLICATES CMAKE_FIND_ROOT_PATH)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
