# Builds for platforms that are not at hand, as far as this compiler can stand in for theirs.

if(WIN32 OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    return()
endif()

add_test(NAME consumer.d3d12_in_32_bits_stops COMMAND "${CMAKE_COMMAND}" -S "${PROJECT_SOURCE_DIR}" -B 32-bit --fresh
    -G "${CMAKE_GENERATOR}" "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}" -DCMAKE_C_FLAGS=-m32
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY)
set_tests_properties(consumer.d3d12_in_32_bits_stops PROPERTIES
    LABELS consumer PASS_REGULAR_EXPRESSION "CMake Error.*needs a 64-bit program")

# 32-bit x86 aligns a uint64_t to 4 bytes, which is too little for an atomic one.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/atomic.c"
    "#include \"common/os/platform_compiler.h\"\n_Static_assert(_Alignof(xh_atomic_u64) == 8, \"misaligned\");\n")
add_test(NAME consumer.atomics_are_aligned_in_32_bits COMMAND "${CMAKE_C_COMPILER}" -m32 -ffreestanding -fsyntax-only
    "-I${PROJECT_SOURCE_DIR}/src" atomic.c)
set_tests_properties(consumer.atomics_are_aligned_in_32_bits PROPERTIES LABELS consumer)

# ARM64EC defines _M_X64 and not _M_ARM64, and yet its memory is weakly ordered.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/msvc/intrin.h" "")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/barrier.c" "#include \"common/os/platform_compiler.h\"\nbarrier XH_ORDER_MEMORY()\n")
add_test(NAME consumer.arm64ec_gets_hardware_barriers COMMAND "${CMAKE_C_COMPILER}" -E -P -U__clang__ -D_MSC_VER=1940
    -D_M_ARM64EC -D_M_X64 -Imsvc "-I${PROJECT_SOURCE_DIR}/src" barrier.c)
set_tests_properties(consumer.arm64ec_gets_hardware_barriers PROPERTIES
    LABELS consumer PASS_REGULAR_EXPRESSION "barrier __dmb")

# windows.h defines these as macros, and a unity build brings it before any file.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/common/*.c")
list(FILTER sources EXCLUDE REGEX "_windows\\.c$")
add_test(NAME consumer.no_name_is_a_macro_of_windows COMMAND "${CMAKE_C_COMPILER}" -std=c11 -D_GNU_SOURCE -fsyntax-only
    -Dnear= -Dfar= -Dsmall=char -Dinterface=struct -Dpascal= -Dcdecl= -Dhyper=long
    "-I${PROJECT_SOURCE_DIR}/include" "-I${PROJECT_SOURCE_DIR}/src" ${sources})
set_tests_properties(consumer.no_name_is_a_macro_of_windows PROPERTIES LABELS consumer)
