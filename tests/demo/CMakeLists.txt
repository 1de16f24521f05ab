# Wine cannot share a texture, so the demo runs only natively.
if(NOT TARGET demo OR CMAKE_CROSSCOMPILING)
    return()
endif()

add_executable(sharing_demo demo.c)
target_link_libraries(sharing_demo PRIVATE xh_test_support)
xh_configure_target(sharing_demo)
add_dependencies(sharing_demo demo)
add_test(NAME sharing.demo COMMAND sharing_demo $<SHELL_PATH:$<TARGET_FILE:demo>>)
set_tests_properties(sharing.demo PROPERTIES LABELS sharing TIMEOUT 600)
