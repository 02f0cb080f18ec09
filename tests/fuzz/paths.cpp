#include <cstdlib>

#include "io/files/path_columns.h"
#include "io/text.h"

// Each line is a path.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace flowjit::io;
  std::vector<ListedFile> files;
  for (std::string_view rest(reinterpret_cast<const char*>(data), size);
       !rest.empty() && files.size() < 12;) {
    files.push_back({std::string(take_until(rest, '\n'))});
  }
  path_fields(files, {.addresses = {"data"}});
  // Only a strict order stays true of every pair once they are sorted.
  std::ranges::sort(files, is_naturally_before, &ListedFile::path);
  for (size_t late = 0; late < files.size(); ++late) {
    for (size_t early = 0; early < late; ++early) {
      const std::string& a = files[early].path;
      const std::string& b = files[late].path;
      if (is_naturally_before(b, a) || is_naturally_before(a, b) != (a != b)) std::abort();
    }
  }
  return 0;
}
