# Each target is a libFuzzer program when built with clang and -DXH_SANITIZE=fuzzer-no-link,address,undefined.
# In any other build it is a test that replays seeded inputs, so that it keeps working.

if(NOT XH_VULKAN)
    return()
endif()

foreach(name descriptions share_record stream_message)
    add_executable(fuzz_${name} ${name}.c input.c)
    target_link_libraries(fuzz_${name} PRIVATE xh_faults_support xh_test_sim)
    xh_configure_target(fuzz_${name})
    if(XH_SANITIZE MATCHES "fuzzer")
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_sources(fuzz_${name} PRIVATE replay.c)
        add_test(NAME faults.fuzz_${name} COMMAND fuzz_${name})
        set_tests_properties(faults.fuzz_${name} PROPERTIES LABELS faults TIMEOUT 600)
    endif()
endforeach()
