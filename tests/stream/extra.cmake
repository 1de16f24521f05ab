target_link_libraries(xh_stream_support PUBLIC xh_sharing_support)

# It starts over 200 processes, and each may take seconds to open a real GPU.
set_tests_properties(stream.processes PROPERTIES TIMEOUT 1800)

if(TARGET stream_d3d12_to_vulkan)
    add_test(NAME stream.demo COMMAND stream_d3d12_to_vulkan)
    set_tests_properties(stream.demo PROPERTIES
        LABELS stream TIMEOUT 600 PASS_REGULAR_EXPRESSION "with every pixel right" FAIL_REGULAR_EXPRESSION "Sanitizer")
endif()

# Plain Wine has no shared handles, so there the tests above take the route of copies. These repeat them with sharing.
if(WIN32 AND CMAKE_CROSSCOMPILING)
    foreach(name pairs processes)
        add_test(NAME stream.${name}_with_stand_in COMMAND stream_${name})
        set_tests_properties(stream.${name}_with_stand_in PROPERTIES
            LABELS stream TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT XH_STAND_IN=1)
    endforeach()
endif()
