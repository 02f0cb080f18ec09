#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "io/checksum.h"
#include "io/files/output_file.h"
#include "tests/io/transcript.h"

namespace flowjit::io {
namespace {

class Files : public testing::Test {
 protected:
  Files() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~Files() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  // Compressed as its name says.
  std::string save(const std::string& name, std::string_view text) const {
    OutputFile file(path(name));
    file.write(text);
    file.finish();
    return path(name);
  }

  void append(const std::string& name, std::string_view text) const {
    std::ofstream(path(name), std::ios::app) << text;
  }

  std::string bytes(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(path(name)).rdbuf()).str();
  }

 private:
  std::string folder_ = testing::TempDir() + "flowjit-XXXXXX";
};

template <typename Action>
void expect_error(Action action, const std::string& part, Error::Kind kind = Error::Kind::Failure) {
  try {
    action();
    ADD_FAILURE() << "no error with " << part;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(part), std::string::npos) << error.what();
    EXPECT_EQ(error.kind(), kind);
  }
}

std::string read_all(const SourceSpec& spec) { return Transcript(*open_source(spec)).rest(); }

std::string numbered_rows(int count) {
  std::string text = "n;v\r\n";
  for (int i = 0; i < count; ++i)
    text += fmt::format("{};{}\r\n", i, i % 9001 == 7 ? "1;1" : "1,5");
  return text;
}

TEST_F(Files, AreReadInTurnWithColumnsMatchedByName) {
  const std::string first = save("1.csv.gz", "k,v\na,1\n");
  EXPECT_EQ(read_all({.addresses = {first, save("2.csv", ""), save("3.tsv.zst", "V\tk\n2.5\tb\n"),
                                    save("4.jsonl", "{\"k\":\"c\"}")}}),
            "k,v\na,1.0\nb,2.5\nc,\n");
  EXPECT_EQ(read_all({.addresses = {first, save("5.csv", "k\nb\n")}}), "k,v\na,1\nb,\n");
  expect_error([&] { open_source({.addresses = {first, path("none")}}); }, "none: No such file");
  std::filesystem::create_directory(path("empty"));
  expect_error([&] { open_source({.addresses = {path("empty")}}); }, "has no files to read");
}

TEST_F(Files, ThatAreCutOffFail) {
  for (const char* name : {"cut.csv.gz", "cut.csv.zst"}) {
    const std::string file = save(name, numbered_rows(1000));
    std::filesystem::resize_file(file, bytes(name).size() - 3);
    expect_error([&] { read_all({.addresses = {file}}); }, "cut off before its end");
  }
}

TEST_F(Files, ResumeAfterAnyPiece) {
  const std::string text = numbered_rows(25'000);
  SourceSpec spec{
      .addresses = {save("1.csv", text), save("2.csv.gz", text), save("3.csv.zst", text)}};
  const std::string expected = read_all(spec);
  const std::string header = "n,v\n";
  std::string resumed = header;
  for (bool more = true; more;) {
    const auto source = open_source(spec);
    Transcript transcript(*source);
    more = transcript.step();
    resumed += transcript.take().substr(header.size());
    spec.resume = source->position();
  }
  EXPECT_TRUE(resumed == expected);

  save("3.csv.zst", numbered_rows(10));
  expect_error([&] { open_source(spec); }, "3.csv.zst has been shortened");
  save("1.csv", "m" + text.substr(1));
  expect_error([&] { open_source(spec); }, "1.csv has been replaced");
}

TEST_F(Files, AreFollowedThroughTruncation) {
  SourceSpec spec{.addresses = {save("log", "k,v\na,1\nb,")}, .options = {.follow = true}};
  const auto source = open_source(spec);
  Transcript transcript(*source);
  EXPECT_EQ(transcript.rest(), "k,v\na,1\n");
  append("log", "2\nbad\nc,3\nx,9");
  std::filesystem::copy_file(path("log"), path("log.1"));
  save("log", "v,k\n4,d\n");
  EXPECT_EQ(transcript.rest(), "b,2\n!" + path("log") + ":4: it has 1 field, not 2\nc,3\nd,4\n");
  const std::vector<std::string> notes = source->take_notes();
  EXPECT_NE(notes.at(0).find("read from the copy"), std::string::npos);
  EXPECT_NE(notes.at(1).find("unfinished row"), std::string::npos);
  save("log", "5,e\n6,f\n7,g\n");  // Longer than before, and without a header.
  EXPECT_EQ(transcript.rest(), "e,5\nf,6\ng,7\n");
  EXPECT_NE(source->take_notes().at(0).find("no copy"), std::string::npos);

  spec.resume = source->position();
  append("log", "8,h\n");
  EXPECT_EQ(read_all(spec), "k,v\nh,8\n");

  save("log", "");
  EXPECT_EQ(transcript.rest(), "");
  spec.resume = source->position();
  append("log", "9,i\n");
  EXPECT_EQ(read_all(spec), "k,v\ni,9\n");
}

TEST_F(Files, ATruncationThatLeavesTheSameHeaderIsNoticed) {
  const auto source =
      open_source({.addresses = {save("log", "k,v\na,1\n")}, .options = {.follow = true}});
  Transcript transcript(*source);
  EXPECT_EQ(transcript.rest(), "k,v\na,1\n");
  save("log", "k,v\n");
  EXPECT_EQ(transcript.rest(), "");
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Files' times move in steps.
  append("log", "b,2\n");
  std::filesystem::copy_file(path("log"), path("log.1"));
  save("log", "k,v\nc,3\n");
  EXPECT_EQ(transcript.rest(), "b,2\nc,3\n");
}

TEST_F(Files, ThatChangeDuringARunFail) {
  const std::string text = numbered_rows(100'000);
  const auto after = [&](const std::string& name, bool is_later, const auto& change) {
    SourceSpec spec{.addresses = {save(name, text)}};
    if (is_later) spec.addresses.insert(spec.addresses.begin(), save("first.csv", text));
    // Times move in steps.
    std::filesystem::last_write_time(path(name), {});
    const auto source = open_source(spec);
    Transcript transcript(*source);
    transcript.step();
    change();
    return transcript.rest();
  };
  for (const bool is_later : {false, true}) {
    for (const std::string name : {"in.csv", "in.csv.gz"}) {
      const auto fails = [&](const char* how, const auto& change) {
        expect_error([&] { after(name, is_later, change); }, name + " was " + how);
      };
      fails("truncated", [&] { std::filesystem::resize_file(path(name), 0); });
      fails("truncated",
            [&] { std::filesystem::resize_file(path(name), bytes(name).size() - 11); });
      fails("rewritten", [&] { save(name, "n;v\n" + text + text); });
    }
    const std::string rows = after("in.csv", is_later, [&] { append("in.csv", "-1;2\n"); });
    EXPECT_TRUE(rows.ends_with("\n-1,2.0\n"));
  }
  const auto add_half_a_row = [&] { append("in.csv", "-1;2"); };
  expect_error([&] { after("in.csv", false, add_half_a_row); }, "ends within a row");
  const auto replace = [&] { std::filesystem::rename(save("new.csv", text), path("in.csv")); };
  expect_error([&] { after("in.csv", true, replace); }, "in.csv was replaced");
  EXPECT_TRUE(after("in.csv", false, replace).ends_with("\n99999,1.5\n"));
  const auto edit = [&] { std::fstream(path("in.csv")).seekp(1'000'001).put('7'); };
  expect_error([&] { after("in.csv", false, edit); }, "in.csv was written to");
}

TEST_F(Files, AnyEditOfWhatWasReadIsNoticed) {
  std::string text = numbered_rows(100'000);
  SourceSpec spec{.addresses = {save("in.csv", text)}};
  const auto source = open_source(spec);
  Transcript(*source).rest();
  spec.resume = source->position();
  EXPECT_EQ(read_all({.addresses = {save("moved.csv.zst", text)}, .resume = spec.resume}), "n,v\n");
  text[text.find("\n777;") + 1] = '8';
  save("in.csv", text);
  expect_error([&] { open_source(spec); }, "in.csv has been replaced or edited");
}

TEST_F(Files, ARowThatWasReadUnfinishedIsNoticed) {
  SourceSpec spec{.addresses = {save("in.csv", "n\n1\n2")}};
  const auto source = open_source(spec);
  Transcript(*source).rest();
  spec.resume = source->position();
  append("in.csv", "5\n");
  expect_error([&] { open_source(spec); }, "in the middle of the last row");
}

TEST_F(Files, AStrayQuoteIsFoundPastTheLimitOfARow) {
  const std::string row = "2," + std::string(size_t{1} << 20, 'x') + "\n";
  std::string text = "n,s\n1,\"open\n";
  for (int i = 0; i < 33; ++i) text += row;
  const std::string rows = read_all({.addresses = {save("in.csv", text)}});
  EXPECT_TRUE(rows.starts_with("n,s\n!" + path("in.csv") + ":2: a quote is opened"));
  EXPECT_EQ(std::ranges::count(rows, '\n'), 35);
}

TEST(Checksum, IsZlibsAtAnyLength) {
  const std::string text = numbered_rows(100);
  for (size_t size = 0; size < 600; ++size) {
    const auto* bytes = reinterpret_cast<const Bytef*>(text.data() + 1);
    ASSERT_EQ(extend_checksum(size, text.substr(1, size)), crc32_z(size, bytes, size));
  }
}

TEST_F(Files, APipeGivesWholeRowsAsTheyCome) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  const auto source = open_source({.addresses = {path("pipe")}});
  EXPECT_TRUE(source->live());
  EXPECT_FALSE(source->infer());
  std::ofstream pipe(path("pipe"));
  pipe << "k,v\n" << std::flush;
  EXPECT_FALSE(source->infer());
  pipe << "a,1\n\"b\n" << std::flush;
  Transcript transcript(*source);
  EXPECT_EQ(transcript.rest(), "k,v\na,1\n");

  wake();
  Source* const sources[] = {source.get()};
  wait_for_input(sources, std::chrono::steady_clock::time_point::max());
  pipe << "\",2\nc,3" << std::flush;
  source->stop();
  EXPECT_EQ(transcript.rest(), "\"b\n\",2\n");
  EXPECT_EQ(source->read().kind, Piece::Kind::End);
  EXPECT_EQ(source->take_notes().size(), 1);
}

TEST_F(Files, OutputDoesNotDependOnWhereItWasResumed) {
  const std::string text = numbered_rows(120'000);
  for (const std::string extension : {".csv", ".gz", ".zst"}) {
    save("whole" + extension, text);
    std::string position;
    constexpr size_t kStep = 600'000;
    for (size_t at = 0; at < text.size(); at += kStep) {
      OutputFile file(path("parts" + extension), true, position);
      file.write(text.substr(at, kStep));
      position = file.sync();
      file.write("lost in the crash");
      file.finish();
    }
    OutputFile(path("parts" + extension), true, position).finish();
    EXPECT_TRUE(bytes("parts" + extension) == bytes("whole" + extension)) << extension;
    save("parts" + extension, "other");
    expect_error([&] { OutputFile(path("parts" + extension), true, position).finish(); },
                 "replaced or shortened");
  }
}

TEST_F(Files, FailuresToWriteAreNamed) {
  const auto write_to = [](OutputFile& file) {
    file.write("x");
    file.finish();
  };
  OutputFile full("/dev/full");
  expect_error([&] { write_to(full); }, "No space left");
  expect_error([&] { save("none/out.csv", ""); }, "cannot write");

  ASSERT_NE(std::signal(SIGPIPE, SIG_IGN), SIG_ERR);
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  const int reader = open(path("pipe").c_str(), O_RDONLY | O_NONBLOCK);
  OutputFile closed(path("pipe"));
  close(reader);
  expect_error([&] { write_to(closed); }, "pipe", Error::Kind::ClosedPipe);
}

TEST_F(Files, AnOutputMayNotBeAnInput) {
  const std::vector inputs{save("in.csv", "a\n")};
  std::filesystem::create_symlink(inputs[0], path("link.csv"));
  expect_error([&] { check_outputs(inputs, std::vector{path("link.csv")}); }, "also an input",
               Error::Kind::Usage);
  expect_error([&] { check_outputs(inputs, std::vector{path("new"), path("./new")}); },
               "named twice", Error::Kind::Usage);
}

}  // namespace
}  // namespace flowjit::io
