if(NOT Python_EXECUTABLE AND EXISTS "${PROJECT_SOURCE_DIR}/.deps/venv")
  set(Python_EXECUTABLE "${PROJECT_SOURCE_DIR}/.deps/venv/bin/python")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

sources_in(sources python/bindings/*.cpp)
join_by_folder(sources)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE halfstep halfstep_internal)
set(modules _core)
# It is imported for the first file that is read or written, after pyarrow has loaded Arrow's libraries.
if(TARGET halfstep_tables)
  nanobind_add_module(_files NB_STATIC NB_SUPPRESS_WARNINGS files/module.cpp)
  target_link_libraries(_files PRIVATE halfstep_tables halfstep_internal)
  list(APPEND modules _files)
endif()
# CUDA's runtime is linked in, and must not meet another copy in the process.
set_property(TARGET ${modules} APPEND PROPERTY LINK_OPTIONS LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS ${modules} LIBRARY DESTINATION halfstep)
else()
  # The package can be imported from build/python.
  set_target_properties(${modules} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/halfstep")
  sources_in(files python/halfstep/*.py)
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    configure_file("${file}" "halfstep/${name}" COPYONLY)
  endforeach()
endif()
