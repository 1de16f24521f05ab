# One program for each API that reads crossheap's exports, and one that takes a dma-buf. They pass file descriptors, so
# Windows has none of them.
if(WIN32 OR NOT XH_VULKAN)
    return()
endif()

function(xh_add_reader api)
    add_library(xh_${api}_reader STATIC reader.c ${api}.c)
    target_link_libraries(xh_${api}_reader PUBLIC xh_example_support PRIVATE ${ARGN})
    xh_configure_target(xh_${api}_reader)
    add_executable(read_with_${api} main.c)
    target_link_libraries(read_with_${api} PRIVATE xh_${api}_reader)
    xh_configure_target(read_with_${api})
endfunction()

add_executable(import_dma_buf import_dma_buf.c udmabuf.c)
target_link_libraries(import_dma_buf PRIVATE xh_example_support)
xh_configure_target(import_dma_buf)

xh_add_reader(cuda ${CMAKE_DL_LIBS})

# The other examples build without OpenGL, but the tests must not pass without it.
if(XH_TESTS)
    set(required REQUIRED)
endif()
find_package(OpenGL ${required} COMPONENTS OpenGL EGL)
if(OpenGL_FOUND)
    xh_add_reader(opengl OpenGL::OpenGL OpenGL::EGL)
endif()
