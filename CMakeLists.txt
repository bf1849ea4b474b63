cmake_minimum_required(VERSION 3.25)
project(halfstep VERSION 0.2.0 LANGUAGES CXX)

set(HALFSTEP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for wherever nvcc is found")
option(HALFSTEP_PROGRAM "Build the program, and the libraries that need Arrow and MPI" ON)
option(HALFSTEP_REQUIRE_NCCL "Fail if the program would have CUDA and no NCCL" OFF)
option(HALFSTEP_PYTHON "Build the Python module" OFF)
option(HALFSTEP_TESTS "Build the tests and benchmarks" ON)
option(HALFSTEP_JOIN_SOURCES "Compile each folder as one file: far quicker in all, and slower after one edit" ON)
option(HALFSTEP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer; needs HALFSTEP_CUDA=OFF" OFF)
option(HALFSTEP_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)

include(GNUInstallDirs)
include(cmake/Compilers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Sources.cmake)

function(halfstep_library target exported_name)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" EXCEPT)
  sources_in(sources ${given_UNPARSED_ARGUMENTS})
  if(given_EXCEPT)
    sources_in(left_out ${given_EXCEPT})
    list(REMOVE_ITEM sources ${left_out})
  endif()
  join_by_folder(sources)
  add_library(${target} STATIC ${sources})
  add_library(halfstep::${exported_name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported_name})
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:halfstep_internal>)
endfunction()

# The core: arrays in, models out. It links neither Arrow nor MPI nor NCCL.
halfstep_library(halfstep halfstep src/base/*.cpp src/comm/*.cpp src/context/*.cpp src/io/*.cpp src/data/*.cpp
                 src/linalg/*.cpp src/model/*.cpp src/als/*.cpp src/nmf/*.cpp src/sequence/*.cpp src/query/*.cpp
                 src/job/*.cpp kernels/cpu/*.cpp EXCEPT src/job/tables/*.cpp)
target_include_directories(halfstep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(halfstep PUBLIC cxx_std_20)
target_link_libraries(halfstep PRIVATE OpenMP::OpenMP_CXX fmt::fmt ZLIB::ZLIB $<BUILD_INTERFACE:Eigen3::Eigen>
                                       $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
if(halfstep_has_cuda)
  sources_in(sources src/device/cuda/*.cpp kernels/cuda/*.cpp kernels/cuda/*.cu)
  join_by_folder(sources)
  target_sources(halfstep PRIVATE ${sources})
  target_link_libraries(halfstep PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  # cuBLAS, cuSOLVER and cuSPARSE are loaded on demand.
  target_link_options(halfstep INTERFACE "LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR}")
endif()

if(TARGET halfstep::arrow)
  halfstep_library(halfstep_tables tables src/tables/*.cpp src/job/tables/*.cpp)
  target_link_libraries(halfstep_tables PUBLIC halfstep PRIVATE halfstep::arrow
                                                               $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
endif()

if(HALFSTEP_PROGRAM)
  if(TARGET halfstep::nccl)
    halfstep_library(halfstep_mpi mpi mpi/*.cpp EXCEPT mpi/without_nccl.cpp)
    target_link_libraries(halfstep_mpi PRIVATE halfstep::nccl CUDA::cudart_static)
  else()
    halfstep_library(halfstep_mpi mpi mpi/*.cpp EXCEPT mpi/nccl_exchange.cpp)
  endif()
  target_link_libraries(halfstep_mpi PUBLIC halfstep PRIVATE MPI::MPI_CXX)

  sources_in(sources src/cli/*.cpp)
  join_by_folder(sources)
  add_executable(halfstep_cli ${sources})
  target_compile_options(halfstep_cli PRIVATE ${halfstep_light_optimization})
  set_target_properties(halfstep_cli PROPERTIES OUTPUT_NAME halfstep)
  target_link_libraries(halfstep_cli PRIVATE halfstep_tables halfstep_mpi halfstep_internal CLI11::CLI11
                                             nlohmann_json::nlohmann_json halfstep::toml)
  include(cmake/Install.cmake)
endif()

if(HALFSTEP_PYTHON)
  add_subdirectory(python)
endif()

if(HALFSTEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
