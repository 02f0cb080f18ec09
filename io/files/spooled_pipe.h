#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/files/mark.h"
#include "io/files/replay.h"
#include "io/files/spool.h"

namespace flowjit::io {

// That of the address `index`.
Spool spool_of(const SourceSpec& spec, size_t index);

// The text of a checkpointed job's pipe, with each byte given once however often the job stops. It
// passes through a spool, from which a resumed run takes what the last one left. If the pipe then
// brings a replay, what the checkpoint covers is checked and skipped.
class SpooledPipe final : public ByteStream {
 public:
  struct Resume {
    int64_t stream = 0;
    std::vector<Mark> marks;  // Of the last few streams, up to that one.
    std::optional<RecordShape> shape;
  };

  // `file` is the address `index`. With no `resume`, the spool starts empty. Adds to `notes`.
  SpooledPipe(const SourceSpec& spec, size_t index, std::shared_ptr<InputFile> file,
              std::optional<Resume> resume, std::vector<std::string>& notes);

  // Of the current stream, which ends also where another follows.
  std::optional<size_t> read(std::span<char> room) override;
  bool has_next_stream() const { return at_.stream < end_.stream; }
  void start_next_stream();
  int64_t stream() const { return at_.stream; }

  // Spools what the pipe still holds, since that goes with the process.
  void drain();
  // A checkpoint now covers all before `place`.
  void release(StreamPlace place);

 private:
  using Clock = std::chrono::steady_clock;
  enum class Phase { Judging, Skipping, Passing };

  void settle();
  bool hold_more();
  void judge(bool complete);
  void begin_replay(size_t index);
  void skip();
  void pass_held();
  bool pull(std::span<char> room);
  [[noreturn]] void refuse(std::string_view finding) const;

  const SourceSpec& spec_;
  std::shared_ptr<InputFile> file_;
  std::shared_ptr<ByteStream> text_;
  std::string name_;
  Spool spool_;
  std::vector<std::string>& notes_;
  Phase phase_ = Phase::Passing;
  StreamPlace at_;   // Of the next byte to give,
  StreamPlace end_;  // and of the next to come from the pipe.
  bool pipe_ended_ = false;

  // Until the pipe is passed on.
  Resume past_;  // Its marks grow with what is given from the spool.
  int64_t resumed_offset_ = 0;
  uint32_t given_sum_ = 0;  // Of what has been given since that offset.
  bool same_pipe_ = false;
  Clock::time_point opened_at_ = Clock::now();
  std::string held_;
  size_t skipped_mark_ = 0;
  int64_t skipped_size_ = 0;
  uint32_t skipped_sum_ = 0;
};

}  // namespace flowjit::io
