#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "hosts/io/output_file.h"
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
  expect_error([&] { read_all({.addresses = {first, save("5.csv", "k\nb\n")}}); },
               "5.csv has no column \"v\"");
  expect_error([&] { open_source({.addresses = {first, path("none")}}); }, "none: No such file");
  expect_error([&] { open_source({.addresses = {path("")}}); }, "Is a directory");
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

TEST_F(Files, AreFollowedThroughRotationAndTruncation) {
  SourceSpec spec{.addresses = {save("log", "k,v\na,1\nb,")}, .options = {.follow = true}};
  const auto source = open_source(spec);
  Transcript transcript(*source);
  EXPECT_EQ(transcript.rest(), "k,v\na,1\n");
  append("log", "2\n");
  std::filesystem::rename(path("log"), path("log.1"));
  append("log.1", "c,3\n");
  EXPECT_EQ(transcript.rest(), "b,2\nc,3\n");
  save("log", "v,k\n4,d\n");
  EXPECT_EQ(transcript.rest(), "d,4\n");
  save("log", "5,e\n6,f\n7,g\n");  // Longer than before, and without a header.
  EXPECT_EQ(transcript.rest(), "e,5\nf,6\ng,7\n");

  spec.resume = source->position();
  append("log", "8,h\n");
  EXPECT_EQ(read_all(spec), "k,v\nh,8\n");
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
