# Defines Cmocka::Cmocka. cmocka's own package has no target before version 1.1.6.

find_path(Cmocka_INCLUDE_DIR cmocka.h)
find_library(Cmocka_LIBRARY NAMES cmocka-static cmocka)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Cmocka
    REQUIRED_VARS Cmocka_LIBRARY Cmocka_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Run tools/test, or install libcmocka-dev (apt) or cmocka (vcpkg).")

if(Cmocka_FOUND AND NOT TARGET Cmocka::Cmocka)
    add_library(Cmocka::Cmocka UNKNOWN IMPORTED)
    set_target_properties(Cmocka::Cmocka PROPERTIES IMPORTED_LOCATION "${Cmocka_LIBRARY}")
    target_include_directories(Cmocka::Cmocka INTERFACE "${Cmocka_INCLUDE_DIR}")
endif()
