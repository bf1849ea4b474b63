if(NOT Python_EXECUTABLE AND EXISTS "${PROJECT_SOURCE_DIR}/.deps/venv")
  set(Python_EXECUTABLE "${PROJECT_SOURCE_DIR}/.deps/venv/bin/python")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

sources_in(sources python/bindings/*.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE halfstep halfstep_internal)
# CUDA's runtime is linked in, and must not meet another copy in the process.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION halfstep)
else()
  # The package can be imported from build/python.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/halfstep")
  sources_in(files python/halfstep/*.py)
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    configure_file("${file}" "halfstep/${name}" COPYONLY)
  endforeach()
endif()
