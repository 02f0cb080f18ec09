#pragma once

#include <bitset>
#include <cstdint>
#include <string>

// Their inputs have the columns ts, k, x, f, blank and n.
namespace flowjit::widening {

inline constexpr int64_t kRows = 80;
inline constexpr int64_t kStart = 1'700'000'000;

// Which columns have their wider type.
using Widths = std::bitset<5>;
enum : uint8_t { kInNanos, kKeyIsText, kXIsFloat, kFIsText, kBlankIsInt };

inline const std::string kTimed = "from a | time ts lag 2s | ";
inline const std::string kKeyed = kTimed + "key by k | ";
inline const std::string kBoth = "from b | time ts lag 3s | into r\n" + kTimed;
inline const std::string kAggregates = R"(count(), sum(x), max(f), last(ts), sum(blank), median(x),
  v = round(var(x), 6), wait = median(ts - floor(ts, 7s)), paid = sum(x * decimal(n, 2)))";
inline const std::string kFiring = " sum(x), p = pane(), at = fired_at(), t = fired_by()";
inline const std::string kPause = R"(trigger pause() {
  state due: time
  on element { cancel_event_timer(due); due = now + 3s; set_event_timer(due) }
  on event_time { fire }
}
)";

inline const std::string kQueries[] = {
    kKeyed + "window tumble 10s " + kAggregates,
    kKeyed + "window hop 12s slide 4s lateness 3s" + kFiring,
    kKeyed + "window tumble 3s fill 9s count()",
    kKeyed + "window session 4s trigger every(3s)" + kFiring,
    kKeyed + "window tumble 20s trigger every_clock(6s) or on_total(x, 7)" + kFiring,
    kPause + kKeyed + "window tumble 20s trigger pause()" + kFiring,
    kKeyed + "window count 3 timeout 6s after first each" + kFiring,
    kKeyed + "window count 4 timeout 5s after last" + kFiring,
    kTimed + "key by f, k expire 30s | window count 3 slide 2 sum(x)",
    "from a | key by k | window tumble 5s sum(x), max(ts)",
    "from a | let t = to_epoch(ts, 1s) | time t lag 5s | window tumble 5s sum(x)",
    kKeyed + "rolling 9s " + kAggregates + ", p = previous(f, 2)",
    kTimed + "key by k expire 6s | rolling 3 min_rows 1 sum(x), p = previous(blank)",
    kKeyed + "window tumble 4s s = sum(x) | rolling 8s t = sum(s) | let at = row_time()",
    kKeyed + "window tumble 4s s = sum(x) | distinct k within 8s",
    kKeyed + "window tumble 6s lateness 4s s = sum(x) | top 2 by s desc, k",
    kTimed + "let y = x + 1, y = y * 2 | sort by k, f desc, x + n",
    kTimed + "distinct k, x within 9s | limit 50",
    kTimed + "key by k | top 3 by f",
    kTimed + "sort by ts late into late | into sorted\nfrom late | union sorted | sort by n",
    kBoth + "left join r on k == r.k within -4s .. 6s",
    kBoth + "left join r on k == r.k and r.x > x asof within 20s",
    kBoth + "left join r on blank == r.n within 0s .. 9s | key by blank | rolling 2 count()",
    kBoth + "select ts, blank = n | union r | sort by blank",
    // Conversions that only the wider plan has, and then only the narrower.
    kBoth + "join r on n == r.x and x == r.n",
    kBoth + "left join r on n == r.x asof",
    kBoth + "join r on x == r.n / 1",
    kBoth + "select ts, k, x = n | union r | key by x | window tumble 9s each count()",
    kBoth + "select ts, k, x = n / 2 | union r | sort by x",
};

}  // namespace flowjit::widening
