# Runs a few cases of BENCH and checks the shape of its JSON rows, never their speed. HAS_PEER says whether VMA is in it.

function(expect_type row type)
    foreach(key IN LISTS ARGN)
        string(JSON found TYPE "${row}" ${key})
        if(NOT found STREQUAL type)
            message(FATAL_ERROR "${key} is ${found}, not ${type}, in ${row}")
        endif()
    endforeach()
endfunction()

execute_process(COMMAND "${BENCH}" --json --quick --seed 7 --case small/10000 alloc buffer virtual
    OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
# A semicolon in a note would split a CMake list.
string(REPLACE ";" "," output "${output}")
string(REGEX MATCHALL "[^\n]+" rows "${output}")

set(workloads "")
foreach(row IN LISTS rows)
    expect_type("${row}" STRING workload backend case peer unit target note device)
    expect_type("${row}" NUMBER ours cores seed)
    if(HAS_PEER)
        expect_type("${row}" NUMBER theirs ratio)
        expect_type("${row}" BOOLEAN met)
    else()
        expect_type("${row}" NULL theirs ratio met)
    endif()
    string(JSON workload GET "${row}" workload)
    list(APPEND workloads ${workload})
endforeach()

if(NOT workloads STREQUAL "alloc;alloc;buffer;buffer;buffer;virtual;virtual")
    message(FATAL_ERROR "unexpected rows:\n${output}")
endif()
