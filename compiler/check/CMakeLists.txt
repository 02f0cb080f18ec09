file(GLOB stdlib_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/stdlib/*.flow)
flowjit_library(flowjit_check flowjit_syntax flowjit_plan)
flowjit_embed_text(flowjit_check stdlib.inc ${stdlib_files})
flowjit_cold(flowjit_check)
