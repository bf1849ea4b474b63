# Languages and flags. Defines halfstep_has_cuda, and the target halfstep_internal, which all our code links.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The libraries can go into a shared object, such as the Python module. Hidden symbols keep that from costing speed.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HALFSTEP_WARNINGS_AS_ERRORS})

set(halfstep_has_cuda 0)
if(HALFSTEP_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(halfstep_has_cuda 1)
  elseif(NOT HALFSTEP_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "HALFSTEP_CUDA is ON, but nvcc was not found")
  endif()
endif()

if(halfstep_has_cuda)
  # Ampere's machine code runs on Ada too, and its PTX is compiled by the driver for Blackwell and later.
  set(HALFSTEP_GPUS "80;90a" CACHE STRING "Architectures to compile for; the first is also kept as PTX")
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  enable_language(CUDA)
  # CMake 3.25.1 does not know that nvcc takes C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  list(GET HALFSTEP_GPUS 0 oldest)
  set(cuda_flags --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra -gencode=arch=compute_${oldest},code=compute_${oldest})
  foreach(gpu IN LISTS HALFSTEP_GPUS)
    list(APPEND cuda_flags -gencode=arch=compute_${gpu},code=sm_${gpu})
  endforeach()
else()
  message(STATUS "halfstep: building without CUDA, for the CPU alone")
endif()

# GCC fuses multiply and add only when asked, and warns of the calling convention of AVX types even when inlined.
set(cxx_flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi -ffp-contract=fast)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND cxx_flags -Wno-restrict) # a false alarm inside std::string's operator+
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND HALFSTEP_JOIN_SOURCES)
  list(APPEND cxx_flags -Wno-subobject-linkage) # it takes an included source for a header
endif()

# For the program's own files and the tests, which spend their time in the libraries and take long to compile.
set(halfstep_light_optimization -O1)
if(HALFSTEP_SANITIZE)
  set(halfstep_light_optimization -O0)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(halfstep_internal INTERFACE)
target_include_directories(halfstep_internal INTERFACE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_compile_definitions(halfstep_internal INTERFACE HALFSTEP_CUDA=${halfstep_has_cuda}
                                                       HALFSTEP_VERSION="${PROJECT_VERSION}")
# Eigen's own threads would cut the work, and so order its sums, by their number.
target_compile_definitions(halfstep_internal INTERFACE EIGEN_DONT_PARALLELIZE)
target_compile_options(halfstep_internal INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
                                                   "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
