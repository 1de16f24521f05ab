# Runs crossheap-check on this machine's drivers, beside a second adapter, and with no driver.
cmake_minimum_required(VERSION 3.25)

# run(STATUS [ARGUMENT...]): sets `output`.
function(run expected)
    execute_process(COMMAND ${EMULATOR} "${PROGRAM}" ${ARGN}
        RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
    if(NOT status STREQUAL expected)
        message(FATAL_ERROR "The exit status is ${status}, not ${expected}:\n${output}")
    endif()
    string(REPLACE "\r" "" output "${output}")
    set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect pattern)
    if(NOT output MATCHES "${pattern}")
        message(FATAL_ERROR "The output does not match '${pattern}':\n${output}")
    endif()
endfunction()

if(INSTALL_FROM)
    execute_process(COMMAND "${CMAKE_COMMAND}" --install "${INSTALL_FROM}" --config "${CONFIG}" --component check
        --prefix "${CMAKE_CURRENT_BINARY_DIR}/installed" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
    cmake_path(GET PROGRAM FILENAME name)
    set(PROGRAM "${CMAKE_CURRENT_BINARY_DIR}/installed/${BINDIR}/${name}")
endif()

run(0 --help)
expect("^usage: crossheap-check")
run(2 --no-such-option)
expect("^usage: crossheap-check")

# drm-shim accepts every command and carries none out, so only a real comparison can notice.
if("$ENV{LD_PRELOAD}" MATCHES "noop_drm_shim")
    run(1)
    expect("\nV1 alone +FAIL")
    expect("bytes of frame 1 are wrong")
    return()
endif()

set(on_swiftshader OFF)
if("$ENV{VK_DRIVER_FILES}" MATCHES "swiftshader")
    set(on_swiftshader ON)
    set(D3D12 OFF) # vkd3d does not start there
endif()

run(0)
expect("crossheap [0-9]+\\.[0-9]+\\.[0-9]+, [0-9]+-bit")
expect("Everything that crossheap offers on this machine works")
set(works " +ok +ok +ok [^\n]*")
if(VULKAN)
    expect("\nV[0-9]+ +Vulkan: [^\n]+\n +Vulkan 1\\.")
    expect("\nV[0-9]+ alone${works}")
endif()
if(D3D12)
    expect("\nD[0-9]+ +D3D12: [^\n]+\n +runtime (Windows|vkd3d)")
    expect("\nD[0-9]+ alone${works}")
endif()
if(WINDOWS)
    if(EMULATOR AND VULKAN AND D3D12) # Wine shares nothing
        expect("\nD1 -> V1 +no [0-9]+ [^\n]* - +(pages|copies)")
        expect("\n +1\\. XH_ERROR_UNSUPPORTED")
    endif()
    return()
endif()

if(VULKAN)
    expect("\nV[0-9]+ -> V[0-9]+${works}[CG]PU +shared")
endif()
if(VULKAN AND D3D12)
    expect("\nD[0-9]+ -> V[0-9]+${works}[CG]PU +shared")
    expect("\nV[0-9]+ -> D[0-9]+${works}[CG]PU +shared")
endif()

if(VULKAN AND SWIFTSHADER AND NOT on_swiftshader)
    if(DEFINED ENV{VK_DRIVER_FILES})
        set(ENV{VK_DRIVER_FILES} "$ENV{VK_DRIVER_FILES}:${SWIFTSHADER}")
    else()
        set(ENV{VK_ADD_DRIVER_FILES} "${SWIFTSHADER}")
    endif()
    run(0)
    expect("Vulkan: SwiftShader")
    expect("\nV1 -> V2 +no [0-9]+ [^\n]* - +(pages|copies)")
    expect("\n +[0-9]+\\. XH_ERROR_DEVICE_MISMATCH")
endif()

set(ENV{VK_DRIVER_FILES} "${CMAKE_CURRENT_BINARY_DIR}/no-such-driver.json")
run(1)
expect("No adapter could be opened")
