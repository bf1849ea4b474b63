# A project of your own: cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_HALFSTEP_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(recommender LANGUAGES CXX)

find_package(halfstep 0.1 REQUIRED)
add_executable(recommender main.cpp)
target_link_libraries(recommender PRIVATE halfstep::tables)
