# crossheap-check as its users meet it: installed, and judged by its output and its exit status.

add_test(NAME check.report COMMAND "${CMAKE_COMMAND}"
    "-DPROGRAM=$<TARGET_FILE:crossheap-check>" "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}"
    "-DINSTALL_FROM=$<$<BOOL:${XH_INSTALL}>:${PROJECT_BINARY_DIR}>" -DCONFIG=$<CONFIG> "-DBINDIR=${CMAKE_INSTALL_BINDIR}"
    -DVULKAN=${XH_VULKAN} -DD3D12=${XH_D3D12} -DWINDOWS=$<BOOL:${WIN32}> "-DSWIFTSHADER=${XH_SWIFTSHADER}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/report.cmake")
set_tests_properties(check.report PROPERTIES LABELS check TIMEOUT 600)
