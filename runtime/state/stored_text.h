#pragma once

#include <cstring>
#include <string_view>

#include "runtime/columns/packed_text.h"
#include "runtime/state/meter.h"

namespace flowjit::state {

// A string in a record, which owns it once `own` has been called.
struct StoredText : PackedText {
  // If this throws, the text is left empty.
  void own(Meter& meter) {
    if (!is_long()) return;
    const std::string_view text = view();
    const StoredText borrowed = std::exchange(*this, {});
    meter.add(TextArena::room_for(text.size()));
    char* const copy = meter.texts.allocate(text.size());
    if (text.size() <= 32) {
      std::memcpy(copy, text.data(), 16);
      std::memcpy(copy + text.size() - 16, text.data() + text.size() - 16, 16);
    } else {
      std::memcpy(copy, text.data(), text.size());
    }
    *this = {copy, borrowed.tail};
  }

  void clear(Meter& meter) {
    if (is_long()) {
      meter.bytes -= TextArena::room_for(view().size());
      meter.texts.free(const_cast<char*>(data), view().size());
    }
    *this = {};
  }

  void assign(std::string_view text, Meter& meter) {
    StoredText copy{borrow(text)};
    copy.own(meter);
    clear(meter);
    *this = copy;
  }
};

}  // namespace flowjit::state
