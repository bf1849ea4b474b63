find_package(GTest REQUIRED)

# The benchmark checks against it too.
add_library(halfstep_reference STATIC support/reference.cpp)
target_link_libraries(halfstep_reference PUBLIC halfstep PRIVATE halfstep_internal Eigen3::Eigen)

sources_in(sources tests/*_test.cpp tests/support/support.cpp tests/support/thread_ranks.cpp)
join_by_folder(sources)
add_executable(halfstep_tests ${sources})
target_compile_options(halfstep_tests PRIVATE ${halfstep_light_optimization})
target_link_libraries(halfstep_tests PRIVATE halfstep_reference halfstep_internal Eigen3::Eigen GTest::gtest_main)
add_test(NAME halfstep_tests COMMAND halfstep_tests WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")

add_executable(halfstep_mpi_caller ranks/mpi_caller.cpp)
target_link_libraries(halfstep_mpi_caller PRIVATE halfstep_mpi halfstep_internal MPI::MPI_CXX)

# fuzz.sh builds this one, with clang.
sources_in(sources tests/system/fuzz_*.cpp src/cli/job_file.cpp src/cli/spelling.cpp src/cli/toml.cpp)
add_executable(halfstep_fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(halfstep_fuzz PRIVATE halfstep_tables halfstep_internal CLI11::CLI11 nlohmann_json::nlohmann_json
                                            halfstep::toml -fsanitize=fuzzer)
