# Writes FILES into the C file OUTPUT, as the table that files.h declares.
cmake_minimum_required(VERSION 3.22)

set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.svg "image/svg+xml")

set(source "/* Generated from src/dashboard/. */\n#include \"dashboard/files.h\"\n\n")
string(APPEND source "const struct dashboard_file dashboard_files[] = {\n")
foreach(file IN LISTS FILES)
    set(path /dashboard/${file})
    if(file STREQUAL "index.html")
        set(path /)
    endif()
    cmake_path(GET file EXTENSION LAST_ONLY extension)
    file(SIZE ${file} size)
    file(SHA1 ${file} digest)
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
    string(APPEND source
           "{\"${path}\", \"${type${extension}}\", \"\\\"${digest}\\\"\", \"${bytes}\", ${size}},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}{0}};\n")
