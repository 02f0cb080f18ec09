#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/columnar/table_file.h"
#include "io/files/listing.h"
#include "io/position.h"

namespace flowjit::io::columnar {

// Which of an input's files comes when, and what a checkpoint keeps of them.
class TableOrder {
 public:
  struct Turn {
    ListedFile file;
    TablePlace from;
    int64_t first_label = 0;  // A row's is this and its number.
    bool is_followed = false;
    bool may_be_unfinished = false;
  };

  virtual ~TableOrder() = default;

  // Nothing if there is none for now. The last one must have been left.
  virtual std::optional<Turn> next() = 0;
  virtual bool ended() const = 0;
  virtual void note_place(const TablePlace& place) = 0;
  // Unless it `is_whole`, it comes again when it has changed.
  virtual void leave(const TablePlace& place, bool is_whole) = 0;

  // The regular files after this turn's.
  virtual std::vector<ListedFile> due() const = 0;
  // Whether their folders `name=value` are columns.
  virtual bool is_listed() const = 0;
  virtual bool live() const = 0;
  virtual Place place(int64_t label) const = 0;
  // Without the file whose turn it is.
  virtual Progress progress() const = 0;
  virtual std::vector<std::string> take_notes() { return {}; }
  virtual void save(PositionWriter& out) const = 0;
};

// With `saved`, it goes on from there, and throws if the files that were read have changed.
std::unique_ptr<TableOrder> order_of(const SourceSpec& spec, PositionReader* saved);

}  // namespace flowjit::io::columnar
