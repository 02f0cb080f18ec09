#pragma once

#include <string>

#include "io/job/outputs.h"
#include "io/job/records.h"

// How a checkpoint records the command line of its job.
namespace flowjit::job {

inline constexpr const char* kRejectsOption = "--rejects";
inline constexpr const char* kPlotOption = "--plot";

// The options that shape the result, by their flags. One that is not given is absent.
Records options_of(const Settings& settings, const Outputs& outputs);
Records options_in(const Records& checkpoint);
// "--delimiter ;", or "no --delimiter"
std::string option_text(const Records& options, const std::string& flag);

// "--output", or "--output late"
std::string output_flag(const std::string& stream);
// Nothing for another flag.
std::optional<std::string> stream_of(std::string_view flag);
bool names_an_output(std::string_view flag);
// Without its folder or broker, so that a job can move.
std::string last_part(const std::string& address);

}  // namespace flowjit::job
