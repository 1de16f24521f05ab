# The same tests for each reader of examples/interop, and the example itself.
foreach(api opengl cuda)
    if(NOT TARGET xh_${api}_reader)
        continue()
    endif()
    add_executable(sharing_${api} reading.c)
    target_link_libraries(sharing_${api} PRIVATE xh_sharing_support xh_${api}_reader)
    xh_configure_target(sharing_${api})
    add_test(NAME sharing.${api} COMMAND sharing_${api})
    add_test(NAME sharing.${api}_example COMMAND read_with_${api})
    set_tests_properties(sharing.${api} sharing.${api}_example PROPERTIES
        LABELS sharing TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
