add_library(bench_tools STATIC tools/ledger.c tools/tool.c tools/wire.c)
target_link_libraries(bench_tools PUBLIC hookd_core)

add_executable(bench_generator tools/generator.c tools/payload.c)
target_link_libraries(bench_generator PRIVATE bench_tools)

add_executable(bench_receiver tools/receiver.c)
target_link_libraries(bench_receiver PRIVATE bench_tools)
