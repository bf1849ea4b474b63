# In a project that requires CMake 3.25, CMake 3.25.1 fails on any toolkit without nvToolsExt, as CUDA 13 is.
set(halfstep_required_cmake ${CMAKE_MINIMUM_REQUIRED_VERSION})
set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_MINIMUM_REQUIRED_VERSION ${halfstep_required_cmake})
