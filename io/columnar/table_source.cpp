#include "io/columnar/table_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "io/columnar/table_columns.h"
#include "io/columnar/table_order.h"
#include "io/columnar/table_piece.h"
#include "io/files/path_columns.h"
#include "io/formats/escape.h"
#include "io/formats/row_texts.h"
#include "io/text.h"

namespace flowjit::io::columnar {
namespace {

using Supply = TableFile::Supply;

constexpr int64_t kPieceRows = 1 << 17;
constexpr size_t kRecentPieces = 2;
// Later files can still widen a column or add one, when their turn comes.
constexpr size_t kSurveyedFiles = 1000;
// What was written before a signal may still be in the pipe.
constexpr int64_t kBytesInAPipe = 2 << 20;

// The engine takes a reader's batches as they are, and converts them to the query's types.
class TableSource final : public Source {
 public:
  explicit TableSource(SourceSpec spec) : spec_(std::move(spec)) {
    std::optional<PositionReader> saved;
    if (!spec_.resume.empty()) {
      set_fields(load_fields(saved.emplace(spec_.resume, kTablePosition)));
      saved->text();
    }
    order_ = order_of(spec_, saved ? &*saved : nullptr);
    take_turn();
  }

  bool live() const override { return order_->live(); }
  int ready_descriptor() const override { return file_ ? file_->ready_descriptor() : -1; }
  std::span<const std::optional<Silence>> silences() const override { return {&silence_, 1}; }
  GuessedTimes guessed_times() const override { return {}; }
  Place place(int64_t label) const override { return order_->place(label); }

  std::string partition_name(int32_t /*partition*/) const override {
    return input_name(spec_.addresses.back());
  }

  std::string whereabouts() const override {
    return file_ ? fmt::format("{} at row {}", file_->name(), rows_ + 1) : "";
  }

  Progress progress() const override {
    Progress progress = order_->progress();
    if (file_) progress.bytes += file_->bytes_read();
    return progress;
  }

  std::vector<std::string> take_notes() override {
    std::ranges::move(order_->take_notes(), std::back_inserter(notes_));
    return std::exchange(notes_, {});
  }

  bool infer() override {
    if (!is_settled_ && !stop_at_ && !open_next() && !order_->ended()) return false;
    columns();
    return true;
  }

  const std::vector<Column>& columns() override {
    if (!is_settled_) set_fields(revise_fields(std::move(fields_), survey(), spec_.declared));
    return columns_;
  }

  void reopen_columns() override { is_settled_ = false; }

  void start(std::span<const ColumnUse> uses, Precision precision) override {
    retype(uses, precision);
    for (const Field& field : fields_) {
      const auto found = unusable_.find(field.column.name);
      if (found == unusable_.end() || !field.use.used) continue;
      expect_readable(found->second.column, field.use.type, found->second.file, spec_);
    }
  }

  void retype(std::span<const ColumnUse> uses, Precision precision) override {
    spec_.zone = spec_.zone.with(precision);
    for (size_t index = 0; index < uses.size(); ++index) {
      fields_.at(index).use = uses[index];
      columns_[index].type = fields_[index].column.type = uses[index].type;
    }
    for (Feed& feed : feeds_) feed.constant.reset();
  }

  void accept_offer() override {
    if (!offer_.new_name.empty()) {
      fields_.push_back({.column = {offer_.new_name}});
      columns_.push_back(fields_.back().column);
    }
    fields_[offer_.index].column.finer_than_micros |= offer_.needs_nanos;
  }

  // The engine then takes what converts, and says why it cannot take the rest.
  void refuse_offer(std::string why) override {
    refused_.insert(key_of(offer_));
    if (offer_.new_name.empty()) return;
    notes_.push_back(fmt::format("{}: column {} is left out, since {}", file_->name(),
                                 in_quotes(offer_.new_name), why));
  }

  Piece read(std::span<const int32_t> /*wanted*/) override {
    const int64_t asked = wall_clock_micros();
    const Piece piece = advance();
    if (piece.kind != Piece::Kind::Nothing) {
      silence_.reset();
      return piece;
    }
    silence_ = {silence_ ? silence_->from : asked, asked};
    return {stop_at_ || order_->ended() ? Piece::Kind::End : Piece::Kind::Nothing};
  }

  void stop() override {
    const bool drains = ready_descriptor() >= 0 && spec_.spool.empty();
    if (!stop_at_) stop_at_ = drains ? file_->bytes_read() + kBytesInAPipe : 0;
  }

  std::optional<std::string> row_text(int64_t label) const override {
    for (const auto& piece : recent_) {
      if (label < piece->first_label() || label >= piece->end_label()) continue;
      return piece->texts(label, label + 1, spec_.zone)[0];
    }
    return std::nullopt;
  }

  void copy_last_rows(RowTexts& texts) const override {
    if (recent_.empty()) return;
    const TablePiece& piece = *recent_.back();
    int64_t label = piece.first_label();
    for (const std::string& text : piece.texts(label, piece.end_label(), spec_.zone)) {
      texts.add(label++, text);
    }
  }

  std::string position() const override {
    PositionWriter out(kTablePosition);
    save_fields(fields_, out);
    out.text(file_ ? fmt::format("row {} of {}", rows_ + 1, file_->name())
                   : "the end of the files so far");
    out.number(order_->is_listed() ? 1 : 0);
    order_->save(out);
    return out.bytes();
  }

 private:
  // Where a used column's values come from, in this file.
  struct Feed {
    size_t field;
    std::optional<int> column;  // In the file's schema at first, and then in its slices.
    std::optional<std::string> path_value;
    std::shared_ptr<const Slice::Column> constant;
  };

  struct Unusable {
    FileColumn column;
    std::string file;
  };

  static std::string key_of(const WiderColumn& offer) {
    if (offer.needs_nanos) return "";
    return fmt::format("{} {} {}", offer.index, type_name(offer.type), offer.new_name);
  }

  void set_fields(std::vector<Field> fields) {
    fields_ = std::move(fields);
    columns_.clear();
    for (Field& field : fields_) {
      field.column.guessed = false;
      columns_.push_back(field.column);
    }
    is_settled_ = true;
  }

  std::vector<Field> survey() {
    std::vector<Field> found;
    const auto add = [&](const TableFile& file) {
      add_columns(found, file.columns());
      for (const FileColumn& column : file.columns()) {
        if (!column.unusable.empty()) unusable_.try_emplace(column.name, column, file.name());
      }
    };
    if (file_ && !stop_at_ && open_next()) add(*file_);
    std::vector<ListedFile> files = order_->due();
    for (size_t at = 0; at < files.size(); ++at) {
      const std::string& path = files[at].path;
      if (at >= kSurveyedFiles && at + 1 < files.size()) continue;
      try {
        TableFile file(std::make_shared<InputFile>(path), {});
        if (file.open()) add(file);
      } catch (const Error&) {
        continue;  // It fails again in its turn, after the rows before it.
      }
    }
    if (file_) files.insert(files.begin(), turn_.file);
    const bool has_no_file = found.empty();
    std::vector<std::string> names;
    for (const Field& field : found) names.push_back(field.column.name);
    for (Field& field : order_->is_listed() ? path_fields(files, spec_) : std::vector<Field>()) {
      if (find_name(names, field.column.name)) continue;
      names.push_back(field.column.name);
      found.push_back(std::move(field));
    }
    for (const Column& column : spec_.declared) {
      std::optional<size_t> index = find_name(names, column.name);
      if (!index && !has_no_file && !spec_.options.follow) continue;
      Field& field = index ? found[*index] : found.emplace_back(Field{.column = column});
      field.column.type = column.type;
      field.declared = true;
    }
    return found;
  }

  bool take_turn() {
    std::optional<TableOrder::Turn> turn = order_->next();
    if (!turn) return false;
    turn_ = std::move(*turn);
    rows_ = turn_.from.rows;
    is_bound_ = false;
    file_.emplace(std::make_shared<InputFile>(turn_.file.path, turn_.is_followed,
                                              turn_.first_label == 0 ? spec_.opened_pipe : -1),
                  TableFile::Setup{.from = turn_.from,
                                   .keeps_mark = spec_.resumable && !spec_.spool.empty(),
                                   .workers = spec_.workers});
    return true;
  }

  void leave_file(bool is_whole) {
    order_->leave({rows_, file_->mark()}, is_whole);
    file_.reset();
    slice_.reset();
  }

  // Nothing if the file is not whole yet, and has been left for later.
  template <typename Call>
  auto unless_unfinished(Call call) -> std::optional<decltype(call())> {
    try {
      return call();
    } catch (const Damaged&) {
      // Ctrl-C reaches a whole pipeline.
      if (!turn_.file.stamp.regular() && spec_.is_interrupted()) {
        stop_at_ = 0;
      } else if (turn_.may_be_unfinished) {
        leave_file(/*is_whole=*/false);
      } else {
        throw;
      }
      return std::nullopt;
    }
  }

  // Whether there is a file whose columns are known.
  bool open_next() {
    if (!file_ && !take_turn()) return false;
    return unless_unfinished([&] { return file_->open(); }).value_or(false);
  }

  // The file's own columns, and then those of its folders.
  std::vector<FileColumn> columns_here() const {
    std::vector<FileColumn> columns = file_->columns();
    if (!order_->is_listed()) return columns;
    for (const Field& field : path_fields({&turn_.file, 1}, spec_)) {
      const std::string name = fold_case(field.column.name);
      if (std::ranges::none_of(columns, [&](auto& own) { return fold_case(own.name) == name; })) {
        columns.push_back({field.column.name, field.column.type});
      }
    }
    return columns;
  }

  bool offers(WiderColumn wider) {
    if (!spec_.widens || refused_.contains(key_of(wider))) return false;
    offer_ = std::move(wider);
    return true;
  }

  Piece offer() const {
    return {.kind = Piece::Kind::Offer,
            .first_label = turn_.first_label + rows_ + 1,
            .offer = {&offer_, 1}};
  }

  bool offers_for_file(std::span<const FileColumn> columns,
                       std::span<const std::optional<size_t>> matches) {
    for (size_t index = 0; index < fields_.size(); ++index) {
      const Field& field = fields_[index];
      if (!matches[index] || !field.use.used || field.declared) continue;
      const Type type = field.use.type;
      const Type wider = wider_of(type, columns[*matches[index]].type).value_or(type);
      if (wider != type && offers({index, wider})) return true;
    }
    if (!passes_new_columns(fields_, spec_)) return false;
    for (size_t at = 0; at < columns.size(); ++at) {
      if (std::ranges::count(matches, at) > 0 || columns[at].type == Type{}) continue;
      if (offers({fields_.size(), columns[at].type, false, columns[at].name})) return true;
    }
    return false;
  }

  // Finds the used columns in the file. False if it has an offer to make first.
  bool bind() {
    const std::vector<FileColumn> columns = columns_here();
    const std::vector<std::optional<size_t>> matches = match_columns(fields_, columns);
    if (offers_for_file(columns, matches)) return false;
    feeds_.clear();
    std::vector<int> chosen;
    for (size_t index = 0; index < fields_.size(); ++index) {
      const Field& field = fields_[index];
      if (!field.use.used) continue;
      Feed& feed = feeds_.emplace_back(Feed{index});
      if (!matches[index]) {
        note_missing(field.column.name);
      } else if (*matches[index] < file_->columns().size()) {
        expect_readable(columns[*matches[index]], field.use.type, file_->name(), spec_);
        feed.column = chosen.emplace_back(*matches[index]);
      } else {
        for (PathValue& value : path_values(turn_.file.path)) {
          if (value.name == columns[*matches[index]].name) feed.path_value = std::move(value.value);
        }
      }
    }
    std::ranges::sort(chosen);
    for (Feed& feed : feeds_) {
      if (feed.column)
        feed.column = std::ranges::lower_bound(chosen, *feed.column) - chosen.begin();
    }
    file_->select(chosen);
    return is_bound_ = true;
  }

  void note_missing(const std::string& column) {
    if (!noted_missing_.insert(column).second) return;
    notes_.push_back(
        fmt::format("{} has no column {}, so it is null there", file_->name(), in_quotes(column)));
  }

  Piece advance() {
    while (!slice_ || begin_ == slice_->rows) {
      if (stop_at_ && (!file_ || file_->bytes_read() >= *stop_at_)) return {};
      if (!open_next()) return {};
      if (!is_bound_ && !bind()) return offer();
      const auto slice = std::make_shared<Slice>();
      slice_.reset();
      const auto supply = unless_unfinished([&] { return file_->next(*slice, begin_); });
      if (!supply || supply == Supply::Paused) return {};
      if (supply == Supply::Rows) slice_ = slice;
      if (supply == Supply::Schema) is_bound_ = false;
      if (supply == Supply::Ended) leave_file(/*is_whole=*/true);
    }
    const int64_t end = fitting_end(std::min(slice_->rows, begin_ + kPieceRows));
    return end == begin_ ? offer() : give_rows(end);
  }

  // Where the rows end that need no wider type. If that is at once, there is an offer.
  int64_t fitting_end(int64_t end) {
    for (const Feed& feed : feeds_) {
      if (!feed.column || !spec_.widens || end == begin_) continue;
      const auto& [schema, values] = slice_->columns[*feed.column];
      const Field& field = fields_[feed.field];
      const Type type = field.use.type;
      const auto cut = [&](WiderColumn wider, auto find) {
        if (refused_.contains(key_of(wider))) return;
        const int64_t row = find(schema.get(), values.get(), begin_, end);
        if (row < end) offer_ = std::move(wider);
        end = row;
      };
      if (spec_.zone.precision() == kMicros) cut({feed.field, type, true}, first_finer);
      if (type == kInt && !field.declared) cut({feed.field, decimal_type(0)}, first_vast);
    }
    return end;
  }

  Piece give_rows(int64_t end) {
    const int64_t rows = end - begin_;
    if (recent_.size() == kRecentPieces) recent_.pop_front();
    TablePiece& piece =
        *recent_.emplace_back(std::make_unique<TablePiece>(turn_.first_label + rows_ + 1, rows));
    for (Feed& feed : feeds_) {
      const Field& field = fields_[feed.field];
      if (feed.column) {
        piece.add(field.column.name, {slice_, &slice_->columns[*feed.column]}, begin_);
        continue;
      }
      if (!feed.constant || feed.constant->values.get().length < rows) {
        feed.constant =
            std::make_shared<Slice::Column>(constant_column(feed.path_value, field, rows, spec_));
      }
      piece.add(field.column.name, feed.constant, 0);
    }
    begin_ = end;
    rows_ += rows;
    order_->note_place({rows_, file_->mark()});
    return piece.piece();
  }

  SourceSpec spec_;
  std::unique_ptr<TableOrder> order_;
  std::vector<Field> fields_;
  std::vector<Column> columns_;
  bool is_settled_ = false;
  std::map<std::string, Unusable> unusable_;

  TableOrder::Turn turn_;
  std::optional<TableFile> file_;
  int64_t rows_ = 0;  // Of that file, which have been handed out.
  bool is_bound_ = false;
  std::vector<Feed> feeds_;
  std::shared_ptr<const Slice> slice_;
  int64_t begin_ = 0;
  std::deque<std::unique_ptr<TablePiece>> recent_;

  WiderColumn offer_;
  std::set<std::string> refused_;
  std::set<std::string> noted_missing_;
  std::vector<std::string> notes_;
  std::optional<Silence> silence_;
  std::optional<int64_t> stop_at_;  // Once it is stopped, the byte of the file to read up to.
};

}  // namespace

std::unique_ptr<Source> open_tables(SourceSpec spec) {
  return std::make_unique<TableSource>(std::move(spec));
}

}  // namespace flowjit::io::columnar
