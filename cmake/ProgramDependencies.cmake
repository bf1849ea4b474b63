# Defines MPI::MPI_CXX, halfstep::nccl and halfstep::arrow, where they are found. The installed package uses it too.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)

if(halfstep_has_cuda)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NCCL_LIBRARY nccl HINTS "${CUDAToolkit_LIBRARY_DIR}")
  if(NCCL_INCLUDE_DIR)
    # Non-blocking communicators came with 2.14.
    file(STRINGS "${NCCL_INCLUDE_DIR}/nccl.h" nccl_can_poll REGEX "define NCCL_CONFIG_INITIALIZER")
  endif()
  if(nccl_can_poll AND NCCL_LIBRARY)
    add_library(halfstep::nccl INTERFACE IMPORTED)
    target_include_directories(halfstep::nccl INTERFACE "${NCCL_INCLUDE_DIR}")
    target_link_libraries(halfstep::nccl INTERFACE "${NCCL_LIBRARY}")
  endif()
endif()

# The libraries of the pyarrow wheel that launch/setup.sh unpacks, or else an installed Arrow.
file(GLOB halfstep_wheel_libraries "${HALFSTEP_PYARROW}/libarrow.so.*" "${HALFSTEP_PYARROW}/libparquet.so.*")
if(NOT halfstep_wheel_libraries)
  find_package(Parquet 25 QUIET)
endif()
if(halfstep_wheel_libraries)
  add_library(halfstep::arrow INTERFACE IMPORTED)
  target_link_libraries(halfstep::arrow INTERFACE ${halfstep_wheel_libraries})
  if(EXISTS "${HALFSTEP_PYARROW}/include")
    target_include_directories(halfstep::arrow INTERFACE "${HALFSTEP_PYARROW}/include")
  endif()
elseif(Parquet_FOUND)
  add_library(halfstep::arrow INTERFACE IMPORTED)
  target_link_libraries(halfstep::arrow INTERFACE Parquet::parquet_shared)
endif()
