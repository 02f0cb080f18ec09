#include "io/schemas/catalog.h"

#include <fmt/format.h>

#include <utility>

#include "io/formats/escape.h"
#include "io/schemas/framing.h"
#include "io/schemas/languages.h"

namespace flowjit::io::schemas {
namespace {

constexpr std::chrono::milliseconds kUsualAnswer{100};
constexpr std::chrono::milliseconds kBetweenTries{500};
// An id that is unknown now may be given out, or reach a replica, later.
constexpr std::chrono::seconds kUnknownFor{1};

}  // namespace

std::unique_ptr<Schema> Catalog::latest(const std::string& subject) const {
  try {
    const auto source = insist(Registry::kPatience, [&] { return registry_.latest(subject); });
    return source ? parse_schema(*source) : nullptr;
  } catch (const BadSchema&) {
    return nullptr;  // Its messages will tell, if it has any.
  }
}

const Catalog::Entry* Catalog::find(std::string_view frame) {
  auto found = entries_.find(frame);
  if (found != entries_.end() && (found->second.schema || Clock::now() < found->second.expires)) {
    return &found->second;
  }
  const bool is_new_request = !answer_.valid();
  if (is_new_request) {
    if (Clock::now() < next_try_) return nullptr;
    asked_ = frame;
    answer_ = std::async(std::launch::async, [this] { return registry_.find(asked_); });
  }
  const auto wait = is_new_request && !is_out_ ? kUsualAnswer : std::chrono::milliseconds(0);
  if (answer_.wait_for(wait) != std::future_status::ready) return nullptr;
  take_answer();
  found = entries_.find(frame);
  return found == entries_.end() ? nullptr : &found->second;
}

void Catalog::take_answer() {
  std::erase_if(entries_,
                [now = Clock::now()](auto& entry) { return entry.second.expires <= now; });
  Entry entry;
  try {
    if (const std::optional<SchemaSource> source = answer_.get()) {
      entry.schema = parse_schema(*source);
    } else {
      entry.fault = fmt::format(
          "its schema, {}, is not in {}; name the registry that its producer uses, or set such "
          "messages aside with --rejects",
          id_text(asked_), registry_.name());
      entry.expires = Clock::now() + kUnknownFor;
    }
  } catch (const BadSchema& why) {
    entry.fault = unreadable_schema(id_text(asked_), why);
  } catch (const RegistryOutage& outage) {
    if (!std::exchange(is_out_, true)) note_(std::string(outage.what()) + "; waiting for it");
    next_try_ = Clock::now() + kBetweenTries;
    return;
  }
  if (std::exchange(is_out_, false)) note_(registry_.name() + " answers again");
  entries_[asked_] = std::move(entry);
}

}  // namespace flowjit::io::schemas
