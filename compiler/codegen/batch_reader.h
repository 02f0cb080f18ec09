#pragma once

#include <vector>

#include "compiler/codegen/row.h"
#include "compiler/codegen/site.h"

namespace flowjit::codegen {

// The batch that an operators::Loop was given. It is made before the loop, which then has its
// columns' addresses at hand.
class BatchReader {
 public:
  BatchReader(const Site& source, size_t input, ir::Value batch, bool has_nulls);

  ir::Value begin() const { return code_.parameter(2); }
  ir::Value end() const { return code_.parameter(3); }
  ir::Value out() const { return code_.parameter(4); }

  // A row goes to `done` if it is dropped or rejected.
  Row read(ir::Value index, ir::Label done) const;
  // Rows from `index` on. Texts and decimals have only their null marks.
  Row read_wide(ir::Value index) const;
  // After each row. If the push is to end there, it goes to `stop`.
  void end_row(ir::Value index, ir::Label stop) const;

 private:
  struct Column {
    plan::ColumnId id;
    Type type;
    ir::Value values;
    ir::Value bit_offset;
    ir::Value validity;
    ir::Value validity_mask;  // With no validity, every row reads one byte of ones.
    ir::Value has_long_texts;
  };

  Site site_;
  ir::Function& code_;
  size_t input_;
  ir::Value batch_;
  ir::Value clock_;
  ir::Value cut_;
  std::vector<Column> columns_;
};

}  // namespace flowjit::codegen
