# The component `program` is all that running needs, and `development` adds the C++ package.

include(CMakePackageConfigHelpers)
set(private_libraries "${CMAKE_INSTALL_LIBDIR}/halfstep")
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/halfstep")

# Arrow's libraries come along if they are the wheel's, since those lie in the source tree.
file(RELATIVE_PATH way "/${CMAKE_INSTALL_BINDIR}" "/${private_libraries}")
set(search_path "$ORIGIN/${way}" ${CMAKE_INSTALL_RPATH})
if(TARGET halfstep::nccl)
  cmake_path(GET NCCL_LIBRARY PARENT_PATH nccl_folder)
  list(APPEND search_path "${nccl_folder}")
endif()
set_target_properties(halfstep_cli PROPERTIES INSTALL_RPATH "${search_path}")
install(TARGETS halfstep_cli COMPONENT program)
install(FILES ${halfstep_wheel_libraries} DESTINATION "${private_libraries}" COMPONENT program)
install(FILES LICENSE TYPE DOC COMPONENT program)

install(TARGETS halfstep halfstep_tables halfstep_mpi EXPORT halfstep COMPONENT development
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/halfstep TYPE INCLUDE COMPONENT development)
install(EXPORT halfstep NAMESPACE halfstep:: FILE halfstepTargets.cmake DESTINATION "${package_folder}"
        COMPONENT development)
configure_package_config_file(cmake/halfstepConfig.cmake.in halfstepConfig.cmake INSTALL_DESTINATION "${package_folder}"
                              PATH_VARS private_libraries)
write_basic_package_version_file(halfstepConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/halfstepConfig.cmake" "${PROJECT_BINARY_DIR}/halfstepConfigVersion.cmake"
              cmake/CudaToolkit.cmake cmake/ProgramDependencies.cmake
        DESTINATION "${package_folder}" COMPONENT development)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Trains matrix-factorization recommenders on one GPU or many")
include(CPack)
