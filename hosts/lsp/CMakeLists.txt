find_package(absl REQUIRED)
find_package(nlohmann_json REQUIRED)

flowjit_library(flowjit_lsp flowjit_job)
target_link_libraries(flowjit_lsp PRIVATE absl::strings nlohmann_json::nlohmann_json PkgConfig::RE2)
flowjit_embed_text(flowjit_lsp reference.inc ${PROJECT_SOURCE_DIR}/docs/reference.md)
flowjit_cold(flowjit_lsp)
