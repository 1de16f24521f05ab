# The benchmark: one program, with VulkanMemoryAllocator compiled in where its header is found.

if(WIN32 OR NOT XH_VULKAN)
    return()
endif()

xh_glob_programs(sources "${CMAKE_CURRENT_SOURCE_DIR}")
add_executable(bench ${sources})
target_link_libraries(bench PRIVATE xh_example_support)
xh_configure_target(bench)
target_compile_definitions(bench PRIVATE BENCH_SWIFTSHADER="${XH_SWIFTSHADER}")
# Neither side may be inlined into a timed loop.
set_target_properties(bench PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

# With vkd3d's archives ahead of its shared library, the program runs on a machine that has only a Vulkan driver.
# The archive defines the same interface IDs as the examples' support does.
find_library(XH_VKD3D_ARCHIVE libvkd3d.a)
find_library(XH_VKD3D_SHADER_ARCHIVE libvkd3d-shader.a)
if(XH_D3D12 AND XH_VKD3D_ARCHIVE AND XH_VKD3D_SHADER_ARCHIVE AND NOT XH_SANITIZE)
    target_link_options(bench PRIVATE LINKER:--as-needed LINKER:--allow-multiple-definition
        "LINKER:--whole-archive,${XH_VKD3D_ARCHIVE},--no-whole-archive,${XH_VKD3D_SHADER_ARCHIVE}")
endif()

target_compile_definitions(bench PRIVATE BENCH_VMA=$<BOOL:${XH_VMA_DIR}>)
if(XH_VMA_DIR)
    enable_language(CXX)
    string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
    set(CMAKE_CXX_FLAGS "${CMAKE_C_FLAGS}")
    set(CMAKE_CXX_FLAGS_${config} "${CMAKE_C_FLAGS_${config}}")

    add_library(bench_vma OBJECT vma.cpp)
    # C++17 gives VMA its reader-writer locks.
    set_target_properties(bench_vma PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(bench_vma PUBLIC Volk::Volk xh_vma_header)
    target_link_libraries(bench PRIVATE bench_vma)
    if(NOT XH_SANITIZE)
        target_link_options(bench PRIVATE -static-libstdc++ -static-libgcc)
    endif()

    file(STRINGS "${XH_VMA_DIR}/vk_mem_alloc.h" version REGEX "<b>Version [0-9.]+" LIMIT_COUNT 1)
    string(REGEX MATCH "[0-9][0-9.]*" version "${version}")
    target_compile_definitions(bench PRIVATE BENCH_VMA_VERSION="${version}")
endif()

add_test(NAME bench.smoke
    COMMAND "${CMAKE_COMMAND}" -DBENCH=$<TARGET_FILE:bench> -DHAS_PEER=$<BOOL:${XH_VMA_DIR}>
        -P "${CMAKE_CURRENT_SOURCE_DIR}/smoke.cmake")
set_tests_properties(bench.smoke PROPERTIES LABELS bench TIMEOUT 300)
