#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <map>
#include <string>
#include <vector>

#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

namespace pb = google::protobuf;

// A schema's files, each from .proto text, a descriptor in Base64, or a descriptor set.
class Descriptors {
 public:
  // Throws BadSchema.
  explicit Descriptors(const SchemaSource& source);

  bool has_one_type() const { return main_->message_type_count() == 1; }
  // The first of the main file if `name` is empty. Throws BadSchema.
  const pb::Descriptor& named(const std::string& name) const;
  // By Confluent's message indexes. Null if there is none.
  const pb::Descriptor* at(std::span<const int64_t> indexes) const;

 private:
  const pb::FileDescriptor* build(pb::FileDescriptorProto file, const SchemaSource& source);
  pb::FileDescriptorProto find_import(const std::string& name, const SchemaSource& source);

  pb::DescriptorPool pool_;
  std::map<std::string, pb::FileDescriptorProto> in_set_;
  std::vector<std::string> importing_;
  std::vector<std::string> missing_;
  const pb::FileDescriptor* main_ = nullptr;
  bool is_text_ = false;
};

}  // namespace flowjit::io::schemas
