# The examples. The first loads its own sample files. A pattern has a dot for each semicolon, at which CTest would split
# it and accept either half.
if(NOT TARGET load_scene)
    return()
endif()

set(scene "${PROJECT_SOURCE_DIR}/examples/scene")

function(xh_test_load_scene name api folder mesh expected)
    add_test(NAME upload.example_${api}${name} COMMAND load_scene ${api} "${scene}/${folder}" "${scene}/${mesh}")
    set_tests_properties(upload.example_${api}${name} PROPERTIES
        LABELS upload TIMEOUT 120 PASS_REGULAR_EXPRESSION "${expected}" FAIL_REGULAR_EXPRESSION "Sanitizer")
endfunction()

foreach(backend VULKAN D3D12)
    if(XH_${backend})
        string(TOLOWER ${backend} api)
        xh_test_load_scene("" ${api} pictures cube.stl "3 pictures of 7435 texels, 12 triangles. 100 of 100 frames")
        xh_test_load_scene(_bad_mesh ${api} pictures pictures/disc.png "disc.png: this is no binary STL file")
        xh_test_load_scene(_no_picture ${api} . cube.stl "cube.stl: skipped.*it has no picture")
    endif()
endforeach()

if(TARGET mips_vulkan)
    set(validate)
    if(NOT CMAKE_CROSSCOMPILING) # Wine and qemu do without the layer
        set(validate validate)
    endif()
    add_test(NAME upload.example_mips COMMAND mips_vulkan ${validate})
    set_tests_properties(upload.example_mips PROPERTIES
        LABELS upload TIMEOUT 120 PASS_REGULAR_EXPRESSION "average 100 in the last mip. 0 validation")
endif()
