# cmake -B build && cmake --build build && build/norm
cmake_minimum_required(VERSION 3.13)
project(norm C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libmat REQUIRED IMPORTED_TARGET libmat>=1.0)

add_executable(norm norm.c)
target_link_libraries(norm PRIVATE PkgConfig::libmat)
