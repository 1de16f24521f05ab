# The installed package: headers, library, CMake config, pkg-config file, and CPack's archive of them.

include(CMakePackageConfigHelpers)
set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/crossheap")

install(TARGETS crossheap EXPORT crossheap-targets)
install(DIRECTORY include/crossheap TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT crossheap-targets NAMESPACE crossheap:: DESTINATION "${config_dir}")
configure_package_config_file(cmake/crossheap-config.cmake.in crossheap-config.cmake
    INSTALL_DESTINATION "${config_dir}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(crossheap-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
    "${PROJECT_BINARY_DIR}/crossheap-config.cmake"
    "${PROJECT_BINARY_DIR}/crossheap-config-version.cmake"
    DESTINATION "${config_dir}")
list(TRANSFORM XH_DEPENDENCIES REPLACE ".+" "cmake/modules/Find\\0.cmake" OUTPUT_VARIABLE find_modules)
install(FILES ${find_modules} DESTINATION "${config_dir}/modules")

# The paths are relative to the file, so that the package can be unpacked anywhere.
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
if(XH_ON_VKD3D)
    set(pc_requires "DirectX-Headers libvkd3d")
elseif(XH_D3D12 AND XH_VKD3D_PROTON)
    set(pc_requires DirectX-Headers)
    set(pc_cflags -DXH_VKD3D_PROTON)
endif()
if(XH_SHARED)
    string(APPEND pc_cflags " -DXH_SHARED")
elseif(NOT WIN32)
    set(pc_libs "-pthread -l${CMAKE_DL_LIBS}")
endif()
configure_file(cmake/crossheap.pc.in crossheap.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/crossheap.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
    if(WIN32)
        set(CPACK_GENERATOR ZIP)
    else()
        set(CPACK_GENERATOR TGZ)
    endif()
    set(CPACK_PACKAGE_VENDOR crossheap)
    set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
    set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|[.]git)(/|$)")
    include(CPack)
endif()
