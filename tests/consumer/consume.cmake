# Copies engine/ to a temporary folder, gives it crossheap, builds it and runs its programs.
#   FROM      install       find_package, after `cmake --install` of the build under test
#             pkg-config    the same, through pkg-config
#             archive       find_package, in what CPack made of a new build
#             subdirectory  add_subdirectory
#             git           FetchContent, from a git URL
#   LANGUAGE  C or CXX
#   BACKENDS  vulkan, d3d12 or both
#   SHARED    ON for a shared library
cmake_minimum_required(VERSION 3.25)

function(run)
    execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${work}" RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "Failed in ${work}: ${ARGN}")
    endif()
endfunction()

function(build source binary)
    run("${CMAKE_COMMAND}" -S "${source}" -B ${binary} -G "${GENERATOR}" -C "${SETTINGS}" --no-warn-unused-cli
        -DCMAKE_BUILD_TYPE=Debug -DXH_VULKAN=${vulkan} -DXH_D3D12=${d3d12} -DBUILD_SHARED_LIBS=${SHARED} ${ARGN})
    run("${CMAKE_COMMAND}" --build ${binary} --config Debug)
endfunction()

if(CMAKE_HOST_WIN32)
    file(TO_CMAKE_PATH "$ENV{TEMP}" temporary)
elseif(DEFINED ENV{TMPDIR})
    set(temporary "$ENV{TMPDIR}")
else()
    set(temporary /tmp)
endif()
string(RANDOM LENGTH 12 suffix)
set(work "${temporary}/crossheap-consumer-${suffix}")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/engine" DESTINATION "${work}")
string(COMPARE NOTEQUAL ${BACKENDS} d3d12 vulkan)
string(COMPARE NOTEQUAL ${BACKENDS} vulkan d3d12)

set(where "${work}/crossheap")
if(FROM MATCHES "install|pkg-config")
    run("${CMAKE_COMMAND}" --install "${BUILD}" --config "${CONFIG}" --prefix installed)
    file(RENAME "${work}/installed" "${where}") # a package must work wherever it ends up
elseif(FROM STREQUAL "archive")
    build("${SOURCE}" library -DXH_TESTS=OFF -DXH_EXAMPLES=OFF)
    run("${CMAKE_CPACK_COMMAND}" --config library/CPackConfig.cmake -C Debug -B package)
    file(GLOB archive LIST_DIRECTORIES false "${work}/package/crossheap-*")
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${work}/unpacked")
    file(REMOVE_RECURSE "${work}/library")
    file(GLOB where "${work}/unpacked/*")
else()
    # Without tests/ and examples/, so that embedding fails if it reaches for them.
    foreach(part CMakeLists.txt cmake include src)
        file(COPY "${SOURCE}/${part}" DESTINATION "${where}")
    endforeach()
endif()
if(FROM STREQUAL "git")
    run(git -C "${where}" init --quiet --initial-branch=main)
    run(git -C "${where}" add .)
    run(git -C "${where}" -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet -m snapshot)
endif()

build(engine out -DFROM=${FROM} -DLANGUAGE=${LANGUAGE} "-DWHERE=${where}")
run("${CMAKE_CTEST_COMMAND}" --test-dir out -C Debug --output-on-failure --no-tests=error)
file(REMOVE_RECURSE "${work}")
