#pragma once

#include <memory>
#include <vector>

#include "embed/importer.h"

namespace flowjit::embed {

// A host's batch, as an engine's threads import it: each with an Importer of its own.
class ArrowMorsels final : public Morsels {
 public:
  struct Pushed {
    const ArrowSchema* schema;
    const ArrowArray* batch;
    const int64_t* labels;
    int64_t rows_before;  // Of its input.
  };

  // `first` has opened the batch. `helpers` are kept from one push to the next.
  ArrowMorsels(Importer& first, std::vector<std::unique_ptr<Importer>>& helpers,
               const Pushed& pushed)
      : first_(first), helpers_(helpers), pushed_(pushed) {}

  void expect_threads(size_t threads) override {
    helpers_.resize(std::max(helpers_.size(), threads - 1));
    is_open_.resize(helpers_.size());
  }

  Morsel import(size_t thread, size_t begin, size_t rows) override {
    Importer& importer = thread == 0 ? first_ : helper(thread - 1);
    importer.keep_texts();
    const int64_t first = pushed_.rows_before + static_cast<int64_t>(begin);
    const Batch batch{rows, importer.import_arrow(begin, rows),
                      pushed_.labels != nullptr ? pushed_.labels + begin : nullptr, first + 1};
    importer.number_rows(first, rows);
    return {batch, 0, rows, importer.faults()};
  }

  void release() override {
    first_.release_texts();
    for (const std::unique_ptr<Importer>& importer : helpers_) {
      if (importer) importer->release_texts();
    }
  }

 private:
  Importer& helper(size_t index) {
    std::unique_ptr<Importer>& importer = helpers_[index];
    if (!importer) importer = std::make_unique<Importer>(first_.layout(), first_.zone());
    if (std::exchange(is_open_[index], 1) == 0) importer->open(pushed_.schema, pushed_.batch);
    return *importer;
  }

  Importer& first_;
  std::vector<std::unique_ptr<Importer>>& helpers_;
  Pushed pushed_;
  std::vector<uint8_t> is_open_;
};

}  // namespace flowjit::embed
