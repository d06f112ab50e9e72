# libhookd-verify. `cmake -S src/verify` builds it alone, for a receiver that has only OpenSSL.
cmake_minimum_required(VERSION 3.22)

# The library's own version: the first number rises only if programs would have to be rebuilt.
project(hookd_verify VERSION 1.0.0 LANGUAGES C)

include(GNUInstallDirs)
find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)
cmake_path(SET headers NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../include)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(hookd_verify STATIC strerror.c verify.c)
add_library(hookd_verify_shared SHARED strerror.c verify.c)
foreach(library hookd_verify hookd_verify_shared)
    target_compile_features(${library} PRIVATE c_std_11)
    target_include_directories(${library} PUBLIC ${headers})
    target_link_libraries(${library} PRIVATE OpenSSL::Crypto)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME hookd-verify POSITION_INDEPENDENT_CODE ON)
endforeach()
set_target_properties(hookd_verify_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
target_link_options(hookd_verify_shared PRIVATE LINKER:--version-script=${exports})

# Paths in the pkg-config file are relative, so that it holds for any `cmake --install --prefix`.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE prefix_from_pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE includedir_from_prefix)
configure_file(hookd-verify.pc.in hookd-verify.pc @ONLY)

install(TARGETS hookd_verify hookd_verify_shared
        ARCHIVE COMPONENT verify LIBRARY COMPONENT verify)
install(FILES ${headers}/hookd/verify.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hookd COMPONENT verify)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hookd-verify.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT verify)
