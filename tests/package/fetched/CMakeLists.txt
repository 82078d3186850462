cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(ferry GIT_REPOSITORY "${FERRY_URL}" GIT_TAG main)
FetchContent_MakeAvailable(ferry)
add_executable(consumer consumer.cc)
target_link_libraries(consumer PRIVATE ferry::ferry)
