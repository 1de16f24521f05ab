# What fits the library into an engine: native names, events for profilers, versions and the C++ headers.

add_library(xh_engine_support INTERFACE)
target_link_libraries(xh_engine_support INTERFACE xh_defrag_support)
xh_glob_programs(programs "${CMAKE_CURRENT_SOURCE_DIR}")
foreach(program IN LISTS programs)
    xh_add_test(engine "${program}")
endforeach()

if(XH_VULKAN AND XH_D3D12)
    enable_language(CXX)
    xh_add_test(engine cpp.cpp)
    set_target_properties(engine_cpp PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
endif()
