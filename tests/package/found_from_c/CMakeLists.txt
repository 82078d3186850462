cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

find_package(ferry 0.1 REQUIRED)
add_executable(consumer tour.c)
target_link_libraries(consumer PRIVATE ferry::ferry)
