# How HiGHS is compiled. highs-sys passes no CMake options but this file, as CMAKE_TOOLCHAIN_FILE.
#
# HiGHS has over 200 source files, and a compiler spends most of its time on the headers and templates that they all
# repeat. So they are compiled as a few large units, each optimised as far as the solvers gain from it.
include_guard(GLOBAL)

# With a toolchain file, the `cmake` crate leaves the choice of compilers to it.
if(NOT DEFINED ENV{CC})
  set(ENV{CC} cc)
endif()
if(NOT DEFINED ENV{CXX})
  set(ENV{CXX} c++)
endif()

# Replaces the entries of `sources` that match `pattern` by one file that includes them all.
macro(merge_sources unit pattern optimisation)
  set(members ${sources})
  list(FILTER members INCLUDE REGEX "${pattern}")
  list(FILTER sources EXCLUDE REGEX "${pattern}")
  list(TRANSFORM members REPLACE "(.+)" "#include \"${CMAKE_SOURCE_DIR}/highs/\\1\"\n")
  string(JOIN "" text ${members})
  file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/${unit}" CONTENT "${text}" @ONLY)
  set_source_files_properties("${CMAKE_BINARY_DIR}/${unit}" TARGET_DIRECTORY highs
    PROPERTIES COMPILE_OPTIONS ${optimisation})
  list(APPEND units "${CMAKE_BINARY_DIR}/${unit}")
endmacro()

function(merge_highs_sources)
  get_target_property(sources highs SOURCES)
  # No solver here reaches these: file readers, quadratic programs, HiPO, first-order methods, and debugging.
  merge_sources(unused.cpp "^(io/|qpsolver/|pdlp/|ipm/hipo/|presolve/ICrash|lp_data/Highs(Iis|Ranging|Deprecated)).*\\.(cpp|cc)$" -O1)
  merge_sources(mip_search.cpp "^mip/Highs(Mip|Primal|Search|Node|Feasibility|Lp|Pseudo|Redcost|Objective).*\\.cpp$" -O2)
  merge_sources(mip_cuts.cpp "^mip/.*\\.cpp$" -O2)
  merge_sources(presolve.cpp "^presolve/.*\\.cpp$" -O2)
  merge_sources(interface.cpp "^(interfaces/|lp_data/|model/|ipm/IpxWrapper).*\\.cpp$" -O2)
  merge_sources(simplex.cpp "^(simplex|util)/.*\\.cpp$" -O3)
  merge_sources(ipx.cpp "^ipm/ipx/.*\\.cc$" -O3)
  set_target_properties(highs PROPERTIES SOURCES "${units};${sources}" UNITY_BUILD OFF)
endfunction()

# CMake also reads this file for its test programs, and other crates may build other projects with it.
if(EXISTS "${CMAKE_SOURCE_DIR}/highs/Highs.h" AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL merge_highs_sources)
endif()
