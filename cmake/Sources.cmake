# Finding sources, and compiling each folder's as one.

function(sources_in variable)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Replaces the sources in a list by one file for each folder and language, which includes them. Most of a small
# file's time goes to the headers and templates that its neighbours have too. CMake's own unity builds take
# CUDA only from 3.31 on.
function(join_by_folder variable)
  if(NOT HALFSTEP_JOIN_SOURCES)
    return()
  endif()
  set(units)
  foreach(source IN LISTS ${variable})
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE path)
    string(REGEX REPLACE "/[^/]*(\\.[a-z]+)$" "\\1" unit "${path}")
    string(REPLACE / - unit "${unit}")
    list(APPEND units ${unit})
    string(APPEND lines_of_${unit} "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/joined/${unit}" CONTENT "${lines_of_${unit}}")
  endforeach()
  list(TRANSFORM units PREPEND "${PROJECT_BINARY_DIR}/joined/")
  set(${variable} ${units} PARENT_SCOPE)
endfunction()
