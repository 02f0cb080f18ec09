#pragma once

#include <vector>

#include "base/text_buffer.h"
#include "io/schemas/evolution.h"
#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

// Spells a message as the JSON that the readers take for each type.
class JsonWriter final : public ValueWriter {
 public:
  // Drops what was written. Without a `naming`, the value keeps its own names.
  void start(const Naming* naming);
  std::string_view view() const { return out_.view(); }

  void null() override { out_.append("null"); }
  void boolean(bool value) override { out_.append(value ? "true" : "false"); }
  void integer(Int128 value) override;
  void real(double value) override;
  void decimal(std::string_view unscaled, int scale) override;
  void text(std::string_view value) override;
  void bytes(std::string_view value) override;
  void time(Int128 count, int64_t unit, Clock clock) override;
  void duration(Int128 count, int64_t unit) override;
  void json(std::string_view text) override { out_.append(text); }

  void begin_list() override { begin('[', ']'); }
  void begin_object() override { begin('{', '}'); }
  void item() override { next_part(0); }
  void key(std::string_view text) override;
  void member(size_t slot, std::string_view name) override;
  void end() override;

 private:
  struct Level {
    const Naming* naming;
    char close;
    bool is_empty = true;
  };

  bool wants(TypeKind kind) const { return next_ != nullptr && next_->kind == kind; }
  void begin(char open, char close);
  void next_part(size_t slot);
  void quote(std::string_view value);
  void check_room(size_t size) const;

  TextBuffer out_;
  std::vector<Level> levels_;
  const Naming* next_ = nullptr;  // Of the value that comes next.
};

// A Render.
std::string rendered(const std::function<void(ValueWriter&)>& write);

}  // namespace flowjit::io::schemas
