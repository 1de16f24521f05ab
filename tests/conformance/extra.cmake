# Without the Khronos layer the tests must fail, and say where it comes from. Wine, qemu and ThreadSanitizer
# do without it.
if(XH_VULKAN AND NOT WIN32 AND NOT CMAKE_CROSSCOMPILING AND NOT XH_SANITIZE MATCHES "thread")
    add_test(NAME conformance.missing_layer COMMAND conformance_mapping * vulkan)
    set_tests_properties(conformance.missing_layer PROPERTIES LABELS conformance TIMEOUT 600
        ENVIRONMENT "VK_LAYER_PATH=${CMAKE_CURRENT_BINARY_DIR}/no-layers"
        PASS_REGULAR_EXPRESSION "VK_LAYER_KHRONOS_validation is not installed. it comes with .*FAILED")
endif()
