# shellcheck shell=bash
# Checks of an installed flowjit, for check-installs and check-systems. They write in the current folder.

expect() {
  local got
  got=$("${@:2}")
  [[ $got == "$1" ]] || { printf '%s\ngave:\n%s\nand not:\n%s\n' "${*:2}" "$got" "$1" && exit 1; }
}

# check_command FLOWJIT
check_command() {
  printf 'value\n1\n2\n3\n' >values.csv
  expect $'value,total\n1,\n2,3\n3,5' "$1" run -e 'rolling 2 total = sum(value)' values.csv
  local format
  for format in parquet arrow jsonl.gz csv.zst; do
    "$1" run -e 'select value' values.csv --output values.$format
    expect $'total\n6' "$1" run -e 'window global total = sum(value)' values.$format
  done
}

# check_package VENV
check_package() {
  check_command "$1/bin/flowjit"
  expect '[None, 3, 5]' "$1/bin/python" -c '
import flowjit, pyarrow
table = pyarrow.table({"value": [1, 2, 3]})
print(flowjit.run("rolling 2 total = sum(value)", table)["total"].to_pylist())'
  expect '[6] [1, 2, 3]' "$1/bin/python" -c '
import flowjit, pyarrow.parquet
result = flowjit.run("window global total = sum(value)", "values.parquet")
print(result["total"].to_pylist(), pyarrow.parquet.read_table("values.parquet")[0].to_pylist())'
  expect "$("$1/bin/flowjit" man)" cat "$1/share/man/man1/flowjit.1"
}
