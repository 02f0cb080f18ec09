#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/schemas/catalog.h"
#include "io/schemas/json_writer.h"
#include "io/source.h"

namespace flowjit::io::schemas {

// Where a topic's schemas come from: a registry, a file or both.
struct SchemaOptions {
  std::optional<RegistryAddress> registry;
  std::string subject;
  std::string file;
  Language language = Language::Avro;  // Of the file.
  std::string message;                 // In the file.
  bool is_framed = false;
};

// Turns a topic's messages, whichever schemas they have, into JSON objects with one set of columns.
class Transcoder {
 public:
  enum class Status {
    Done,
    Bad,
    Waiting,  // For the registry, or for leave to change.
    Changed,  // Its schema is new, and has been merged. Give the message again.
  };
  struct Result {
    Status status;
    std::string_view text;  // The object, or why it is bad. It holds until the next call.
  };

  // Throws a usage error if the file is wrong.
  Transcoder(SchemaOptions options, Catalog::Notes note);

  // Before the first transcode(), these three choose the columns: the file's, the subject's latest,
  // and then those of the messages shown, newest first. show() is false if it must be called again.
  void ask_for_latest();
  bool show(std::string_view message);
  // A field gets another of its names if only that one `is_named`.
  void settle(const std::function<bool(const std::string&)>& is_named);
  bool knows_a_schema() const { return file_type_ != nullptr || latest_ || !shown_.empty(); }

  std::vector<Column> columns() const;
  Result transcode(std::string_view message, bool may_change = true);

  void save(PositionWriter& out) const;
  void load(PositionReader& in);

 private:
  // A message, parted from its framing.
  struct Body {
    const MessageType* type = nullptr;
    std::string_view frame;
    std::string_view bytes;
  };

  // Nothing while the registry has not answered. Without a type, `fault_` says why.
  std::optional<Body> open(std::string_view message);
  const MessageType& type_in_file(std::string_view frame, std::string_view& bytes);
  void admit(const MessageType& type);
  std::string damage(const Body& body, const BadMessage& why) const;

  SchemaOptions options_;
  Catalog::Notes note_;
  std::optional<Catalog> catalog_;
  std::unique_ptr<Schema> file_;
  const MessageType* file_type_ = nullptr;
  std::unique_ptr<Schema> latest_;
  std::map<const MessageType*, std::pair<uint32_t, size_t>> shown_;  // With its id and its turn.
  std::string first_frame_;
  bool noted_other_frame_ = false;

  Outline merged_{TypeKind::Struct};
  bool is_in_use_ = false;
  std::map<const MessageType*, std::string> admitted_;  // With why it could not be merged.
  std::map<const MessageType*, Naming> namings_;
  JsonWriter writer_;
  std::string fault_;
};

}  // namespace flowjit::io::schemas
