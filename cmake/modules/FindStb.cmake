# Defines Stb::Stb: stb_image and stb_image_write, compiled here.

find_path(Stb_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Stb
    REQUIRED_VARS Stb_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Install libstb-dev (apt) or stb (vcpkg).")

if(Stb_FOUND AND NOT TARGET Stb::Stb)
    file(CONFIGURE OUTPUT stb.c CONTENT [[
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_write.h>
]])
    add_library(xh_stb STATIC "${CMAKE_CURRENT_BINARY_DIR}/stb.c")
    add_library(Stb::Stb ALIAS xh_stb)
    set_target_properties(xh_stb PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_include_directories(xh_stb SYSTEM PUBLIC "${Stb_INCLUDE_DIR}")
    if(XH_SANITIZE)
        target_compile_options(xh_stb PRIVATE -fno-sanitize=undefined) # its JPEG writer shifts signed values
    endif()
endif()
