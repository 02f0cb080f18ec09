#pragma once

#include <google/protobuf/message.h>

#include <unordered_map>

#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

namespace pb = google::protobuf;

// The messages that stand for something simpler than their fields.
enum class WellKnown { None, Wrapper, Value, Timestamp, Duration, Date, TimeOfDay, Decimal };

// One that has such a name but other fields is None.
WellKnown well_known(const pb::Descriptor& type);
// Whether a field that is not in a message is null, and not its default.
bool is_nullable(const pb::FieldDescriptor& field);

// Hands over the values of parsed messages.
class ProtobufValues {
 public:
  void write(const pb::Message& message, ValueWriter& out);
  void write_field(const pb::Message& message, const pb::FieldDescriptor& field, ValueWriter& out);

 private:
  // `index` is negative unless the field is repeated.
  void write_one(const pb::Message& message, const pb::FieldDescriptor& field, int index,
                 ValueWriter& out);
  void write_map(const pb::Message& message, const pb::FieldDescriptor& field, ValueWriter& out);
  void write_well_known(const pb::Message& message, WellKnown kind, ValueWriter& out);

  std::unordered_map<const pb::Descriptor*, WellKnown> kinds_;
};

}  // namespace flowjit::io::schemas
