#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "io/schemas/avro_schema.h"
#include "runtime/value.h"

namespace flowjit::io::schemas {

// Writes rows by a schema, whose fields it matches to the columns by name.
class AvroWriter {
 public:
  // Throws BadSchema if the schema is wrong, has no field for a column that is not `optional`, or
  // has a field that no column can fill.
  AvroWriter(const SchemaSource& schema, std::span<const Member> columns,
             std::span<const std::string> optional, Zone zone);
  ~AvroWriter();

  // Throws BadMessage for a value that its field cannot hold.
  void write(std::span<const Datum> row, std::string& out) const;

  struct Plan;

 private:
  AvroSchema schema_;
  Zone zone_;
  std::unique_ptr<Plan> plan_;
};

}  // namespace flowjit::io::schemas
