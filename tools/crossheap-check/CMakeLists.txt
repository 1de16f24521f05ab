# crossheap-check, which reports what this machine's adapters can share. It opens its devices as the examples do.

xh_glob_programs(sources "${CMAKE_CURRENT_SOURCE_DIR}")
add_executable(crossheap-check ${sources})
target_link_libraries(crossheap-check PRIVATE xh_example_support)
target_compile_definitions(crossheap-check PRIVATE COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
xh_configure_target(crossheap-check)
if(XH_INSTALL)
    install(TARGETS crossheap-check COMPONENT check)
endif()
