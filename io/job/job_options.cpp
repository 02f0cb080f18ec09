#include "io/job/job_options.h"

#include <fmt/format.h>

#include <array>

#include "io/kafka/address.h"
#include "io/parts/path_template.h"
#include "io/text.h"

namespace flowjit::job {

Records options_of(const Settings& settings, const Outputs& outputs) {
  static constexpr std::array kDateOrders{"", "dmy", "mdy", "ymd"};
  const auto format = [](std::optional<io::Format> given) {
    return std::string(given ? io::entry_of(*given).name : "");
  };
  const auto character = [](char given) { return std::string(given == 0 ? 0 : 1, given); };
  const io::ReadOptions& reading = settings.query.reading;
  Records options{
      {"--format", format(settings.format)},
      {"--input-format", format(reading.format)},
      {"--delimiter", character(reading.delimiter)},
      {"--decimal-mark", character(reading.decimal_mark)},
      {"--date-order", kDateOrders.at(static_cast<size_t>(reading.date_order))},
      {"--time-format", reading.time_format},
      {"--encoding", reading.encoding},
      {"--header-line", reading.header_line == 0 ? "" : std::to_string(reading.header_line)},
      {kRejectsOption, last_part(settings.rejects)},
      {kPlotOption, last_part(settings.plot)},
  };
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  if (settings.batch) options["--batch"];
  if (settings.escape_formulas) options["--escape-formulas"];
  if (reading.no_header) options["--no-header"];
  if (reading.trim) options["--trim"];
  for (const std::string& marker : reading.nulls) options["--null " + marker];
  for (const auto& [name, address] : outputs.bindings()) {
    options[output_flag(name)] =
        last_part(io::is_kafka(address) ? io::storable_address(address) : address);
  }
  return options;
}

std::string option_text(const Records& options, const std::string& flag) {
  if (!options.contains(flag)) return "no " + flag;
  const std::string& value = options.at(flag);
  if (value.empty()) return flag;
  return fmt::format("{}{}{}", flag, flag.find(' ') == std::string::npos ? ' ' : '=', value);
}

Records options_in(const Records& checkpoint) {
  Records options;
  for (const auto& record : checkpoint) {
    if (record.first.starts_with("--")) options.insert(record);
  }
  return options;
}

std::string output_flag(const std::string& stream) {
  return stream.empty() ? "--output" : "--output " + stream;
}

std::optional<std::string> stream_of(std::string_view flag) {
  if (io::take_until(flag, ' ') != "--output") return std::nullopt;
  return std::string(flag);
}

bool names_an_output(std::string_view flag) {
  return stream_of(flag) || flag == kRejectsOption || flag == kPlotOption;
}

std::string last_part(const std::string& address) {
  const bool has_fields = !io::is_kafka(address) && !io::PathTemplate(address).fields().empty();
  return address.substr(address.rfind('/', has_fields ? address.find('{') : address.size()) + 1);
}

}  // namespace flowjit::job
