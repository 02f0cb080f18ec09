#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/local_times.h"
#include "base/value_text.h"
#include "io/text.h"

namespace flowjit::io {

// Reads ISO times that mean one instant. Of one that is in the same minute as the one before, it
// reads just the seconds.
template <Precision::Kind kKind>
class MinuteCache {
 public:
  explicit MinuteCache(const Zone& zone) : zone_(zone) {}

  // `text` is padded.
  [[gnu::always_inline]] bool parse(std::string_view text, int64_t& time) {
    const char* const at = text.begin();
    if (text.size() < kSecondsEnd || load_word(at) != date_ || load_word(at + 8) != clock_ ||
        !usable_) [[unlikely]] {
      return parse_anew(text, time);
    }
    size_t end = kSecondsEnd;
    int64_t fraction = 0;
    if (at[end] == '.') {
      constexpr int64_t kUnits[] = {1,       10,        100,        1000,       10'000,
                                    100'000, 1'000'000, 10'000'000, 100'000'000};
      constexpr size_t last = kSecondsEnd + 1 + Precision(kKind).digits();
      for (++end; end < last && is_digit(at[end]); ++end)
        fraction = fraction * 10 + (at[end] - '0');
      if (end == kSecondsEnd + 1) return parse_anew(text, time);
      fraction *= kUnits[last - end];
      while (end >= last && at[end] == '0') ++end;
    }
    const unsigned tens = at[17] - '0';
    if (end + offset_size_ != text.size() || (load_word(at + end) & offset_mask_) != offset_ ||
        at[16] != ':' || tens > 5 || !is_digit(at[18])) [[unlikely]] {
      return parse_anew(text, time);
    }
    time = minute_ + (tens * 10 + (at[18] - '0')) * kSecond + fraction;
    return true;
  }

 private:
  static constexpr size_t kMinuteEnd = 16;  // 2024-01-31T14:05
  static constexpr size_t kSecondsEnd = 19;
  static constexpr int64_t kSecond = Precision(kKind).second();

  std::optional<int64_t> instant(std::string_view text) const {
    const std::optional<WrittenTime> time = read_iso_time(text, zone_);
    if (!time || (time->is_local && clock_change_over(time->micros, zone_))) return std::nullopt;
    return instant_of(*time, zone_);
  }

  [[gnu::noinline]] bool parse_anew(std::string_view text, int64_t& time) {
    const std::optional<int64_t> parsed = instant(text);
    if (!parsed) return false;
    time = *parsed;
    if (text.size() < kSecondsEnd || text[kMinuteEnd] != ':') return true;
    // Learning a minute takes two more parses, so it waits until that minute repeats.
    const uint64_t date = load_word(text.begin()), clock = load_word(text.begin() + 8);
    if (date != date_ || clock != clock_) {
      date_ = date;
      clock_ = clock;
      usable_ = false;
    } else if (!usable_) {
      learn(text);
    }
    return true;
  }

  void learn(std::string_view text) {
    std::string_view offset = text.substr(kSecondsEnd);
    if (take(offset, ".")) take_digits(offset);
    if (offset.size() >= sizeof offset_) return;
    const auto at_second = [&](const char* second) {
      return instant(std::string(text.substr(0, kMinuteEnd)).append(second).append(offset));
    };
    const std::optional<int64_t> first = at_second(":00"), last = at_second(":59");
    // The zone's clock may jump over the minute.
    usable_ = first && last && *last - *first == 59 * kSecond;
    minute_ = first.value_or(0);
    offset_size_ = offset.size();
    offset_mask_ = (uint64_t{1} << (8 * offset.size())) - 1;
    offset_ = load_word(offset.begin()) & offset_mask_;
  }

  const Zone& zone_;

  uint64_t date_ = 0, clock_ = 0;
  uint64_t offset_ = 0, offset_mask_ = 0;
  size_t offset_size_ = 0;
  int64_t minute_ = 0;
  bool usable_ = false;
};

}  // namespace flowjit::io
