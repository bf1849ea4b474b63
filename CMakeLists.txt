cmake_minimum_required(VERSION 3.25)
project(halfstep VERSION 0.1.0 LANGUAGES CXX)

set(HALFSTEP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for wherever nvcc is found")
option(HALFSTEP_TESTS "Build the tests and benchmarks" ON)
option(HALFSTEP_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)

include(cmake/Compilers.cmake)
include(cmake/Dependencies.cmake)

function(sources_in variable)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# The core: arrays in, models out. It links neither Arrow nor MPI nor NCCL.
sources_in(sources src/*.cpp src/core/*.cpp src/data/*.cpp src/als/*.cpp src/model/*.cpp src/query/*.cpp
           kernels/cpu/*.cpp mpi/gpu_choice.cpp)
add_library(halfstep STATIC ${sources})
add_library(halfstep::halfstep ALIAS halfstep)
target_include_directories(halfstep PUBLIC include)
target_compile_features(halfstep PUBLIC cxx_std_20)
target_link_libraries(halfstep PRIVATE halfstep_internal Eigen3::Eigen nlohmann_json::nlohmann_json ZLIB::ZLIB)
if(halfstep_has_cuda)
  sources_in(sources kernels/cuda/*.cpp kernels/cuda/*.cu)
  target_sources(halfstep PRIVATE ${sources})
  target_link_libraries(halfstep PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cusolver)
endif()

sources_in(sources src/tables/*.cpp)
add_library(halfstep_tables STATIC ${sources})
add_library(halfstep::tables ALIAS halfstep_tables)
target_link_libraries(halfstep_tables PUBLIC halfstep PRIVATE halfstep_internal halfstep_arrow)

add_library(halfstep_mpi STATIC mpi/mpi_communicator.cpp)
add_library(halfstep::mpi ALIAS halfstep_mpi)
target_link_libraries(halfstep_mpi PUBLIC halfstep PRIVATE halfstep_internal MPI::MPI_CXX)
if(TARGET halfstep_nccl)
  target_sources(halfstep_mpi PRIVATE mpi/nccl_exchange.cpp)
  target_link_libraries(halfstep_mpi PRIVATE halfstep_nccl CUDA::cudart_static)
else()
  target_sources(halfstep_mpi PRIVATE mpi/without_nccl.cpp)
endif()

sources_in(sources src/cli/*.cpp)
add_executable(halfstep_cli ${sources})
set_target_properties(halfstep_cli PROPERTIES OUTPUT_NAME halfstep)
target_link_libraries(halfstep_cli PRIVATE halfstep_tables halfstep_mpi halfstep_internal CLI11::CLI11
                                           nlohmann_json::nlohmann_json)

if(HALFSTEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
