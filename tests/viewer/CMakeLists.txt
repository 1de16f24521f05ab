# The library writes dumps; Python checks their structure, and opens them in tools/viewer.html with headless Chromium.
# The Windows build writes the same text, which tests/conformance/dump.c reads there.

if(WIN32)
    return()
endif()

add_executable(viewer_write_dumps write_dumps.c)
target_link_libraries(viewer_write_dumps PRIVATE xh_test_support)
xh_configure_target(viewer_write_dumps)
add_test(NAME unit.write_dumps COMMAND viewer_write_dumps)
set_tests_properties(unit.write_dumps PROPERTIES LABELS unit TIMEOUT 600 FIXTURES_SETUP dumps)

foreach(name dump_format viewer viewer_map)
    add_test(NAME unit.${name} COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py")
    set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 600 FIXTURES_REQUIRED dumps)
endforeach()
