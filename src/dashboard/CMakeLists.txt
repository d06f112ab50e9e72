file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} index.html */*.js */*.css */*.svg)
set(output ${CMAKE_CURRENT_BINARY_DIR}/files.c)

add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${output} -P embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${files} embed.cmake
    COMMENT "Embedding the dashboard"
    VERBATIM)

add_library(hookd_dashboard STATIC ${output})
target_include_directories(hookd_dashboard PRIVATE ${PROJECT_SOURCE_DIR}/src)
