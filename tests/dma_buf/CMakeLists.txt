if(WIN32 OR NOT XH_VULKAN)
    return()
endif()

add_library(xh_dma_buf_support INTERFACE)
target_link_libraries(xh_dma_buf_support INTERFACE xh_sharing_support)
xh_add_test(dma_buf modifiers.c)

# It needs a kernel with udmabuf and vgem, so it is no CTest test: `tools/test-drivers dma-buf` boots one and runs it.
if(XH_D3D12)
    find_package(OpenGL REQUIRED COMPONENTS OpenGL EGL)
    add_executable(dma_buf_on_kernel on_kernel.c consumers.c "${PROJECT_SOURCE_DIR}/examples/interop/udmabuf.c")
    target_link_libraries(dma_buf_on_kernel PRIVATE xh_sharing_support OpenGL::OpenGL OpenGL::EGL ${CMAKE_DL_LIBS})
    xh_configure_target(dma_buf_on_kernel)
endif()
